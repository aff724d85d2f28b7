; Fills `bytes` by units of WIDTH, which divides the address, and any bytes that are left one by one.
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

define void @warpline.long_fill.WIDTH(ptr %to, i8 %byte, i64 %bytes) alwaysinline nounwind {
start:
  %first = insertelement <WIDTH x i8> poison, i8 %byte, i32 0
  %repeated = shufflevector <WIDTH x i8> %first, <WIDTH x i8> poison, <WIDTH x i32> zeroinitializer
  %unit = bitcast <WIDTH x i8> %repeated to UNIT
  %whole = and i64 %bytes, -WIDTH
  %is_short = icmp eq i64 %whole, 0
  br i1 %is_short, label %end, label %step
step:
  %done = phi i64 [ 0, %start ], [ %next, %step ]
  %target = getelementptr inbounds i8, ptr %to, i64 %done
  store UNIT %unit, ptr %target, align WIDTH
  %next = add nuw i64 %done, WIDTH
  %is_last = icmp eq i64 %next, %whole
  br i1 %is_last, label %end, label %step, !llvm.loop !0
end:
  %rest = getelementptr inbounds i8, ptr %to, i64 %whole
  %left = sub i64 %bytes, %whole
  call void @llvm.memset.p0.i64(ptr %rest, i8 %byte, i64 %left, i1 false)
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
