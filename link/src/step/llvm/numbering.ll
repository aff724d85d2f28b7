; A sample of everything that the C API names by a number. `numbering.rs` reads the numbers off it.

@hidden = hidden constant i8 0
@internal = internal constant i8 0

declare ptx_kernel void @kernel()
declare void @pure() memory(none)

define void @samples(i64 %integer, ptr %pointer, <2 x i32> %vector, float %float, double %double, { i64 } %struct, <vscale x 2 x i32> %scalable) personality ptr @pure {
start:
  %add = add i64 %integer, 1
  %sub = sub i64 %integer, 1
  %mul = mul i64 %integer, 3
  %udiv = udiv i64 %integer, 3
  %sdiv = sdiv i64 %integer, 3
  %urem = urem i64 %integer, 3
  %srem = srem i64 %integer, 3
  %shl = shl i64 %integer, 1
  %lshr = lshr i64 %integer, 1
  %ashr = ashr i64 %integer, 1
  %and = and i64 %integer, 1
  %or = or i64 %integer, 1
  %xor = xor i64 %integer, 1
  %fneg = fneg float %float
  %fadd = fadd float %float, %float
  %fsub = fsub float %float, %float
  %fmul = fmul float %float, %float
  %fdiv = fdiv float %float, %float
  %uno = fcmp uno float %float, %float
  %ord = fcmp ord float %float, %float
  %fptrunc = fptrunc double %double to float
  %frem = frem float %float, %float
  %alloca = alloca i64
  %load = load i64, ptr %pointer
  store i64 %integer, ptr %pointer
  %getelementptr = getelementptr nuw i8, ptr %pointer, i64 %integer
  %trunc = trunc i64 %integer to i32
  %zext = zext i64 %integer to i128
  %sext = sext i64 %integer to i128
  %fptoui = fptoui float %float to i64
  %fptosi = fptosi float %float to i64
  %uitofp = uitofp i64 %integer to float
  %sitofp = sitofp i64 %integer to float
  %fpext = fpext float %float to double
  %ptrtoint = ptrtoint ptr %pointer to i64
  %inttoptr = inttoptr i64 %integer to ptr
  %addrspacecast = addrspacecast ptr %pointer to ptr addrspace(1)
  %eq = icmp eq i64 %integer, 1
  %ne = icmp ne i64 %integer, 1
  %ult = icmp ult i64 %integer, 1
  %ugt = icmp ugt i64 %integer, 1
  %slt = icmp slt i64 %integer, 1
  %sgt = icmp sgt i64 %integer, 1
  %ule = icmp ule i64 %integer, 1
  %uge = icmp uge i64 %integer, 1
  %sle = icmp sle i64 %integer, 1
  %sge = icmp sge i64 %integer, 1
  call void @pure()
  %select = select i1 %eq, i64 %add, i64 %sub
  %cmpxchg = cmpxchg ptr %pointer, i64 0, i64 1 monotonic monotonic
  %atomicrmw = atomicrmw add ptr %pointer, i64 1 monotonic
  fence seq_cst
  %freeze = freeze i64 %integer
  %bitcast = bitcast double %double to i64
  %extractelement = extractelement <2 x i32> %vector, i32 0
  %insertelement = insertelement <2 x i32> %vector, i32 %trunc, i32 0
  %shufflevector = shufflevector <2 x i32> %vector, <2 x i32> poison, <2 x i32> zeroinitializer
  %extractvalue = extractvalue { i64 } %struct, 0
  %insertvalue = insertvalue { i64 } %struct, i64 %integer, 0
  switch i64 %integer, label %next []
next:
  %phi = phi i64 [ %integer, %start ]
  invoke void @pure() to label %end unwind label %unwind
unwind:
  %caught = landingpad i8 cleanup
  br label %end
end:
  ret void
}
