; Copies `bytes` in units of WIDTH, which divides them and both addresses.
define void @warpline.long_copy.WIDTH(ptr %to, ptr %from, i64 %bytes, i1 %may_overlap) alwaysinline nounwind {
start:
  %is_higher = icmp ugt ptr %to, %from
  %is_backwards = and i1 %may_overlap, %is_higher
  %last = sub i64 %bytes, WIDTH
  %is_empty = icmp eq i64 %bytes, 0
  br i1 %is_empty, label %end, label %step
step:
  %done = phi i64 [ 0, %start ], [ %next, %step ]
  %from_end = sub i64 %last, %done
  %offset = select i1 %is_backwards, i64 %from_end, i64 %done
  %source = getelementptr inbounds i8, ptr %from, i64 %offset
  %target = getelementptr inbounds i8, ptr %to, i64 %offset
  %unit = load UNIT, ptr %source, align WIDTH
  store UNIT %unit, ptr %target, align WIDTH
  %next = add nuw i64 %done, WIDTH
  %is_last = icmp eq i64 %done, %last
  br i1 %is_last, label %end, label %step, !llvm.loop !0
end:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
