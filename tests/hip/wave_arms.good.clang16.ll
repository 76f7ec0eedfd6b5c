source_filename = "wave_arms.good.hip"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"
define protected amdgpu_kernel void @k(ptr addrspace(1) noundef %0) local_unnamed_addr #0 {
  %2 = addrspacecast ptr addrspace(1) %0 to ptr
  %3 = tail call i64 @__ockl_get_local_id(i32 noundef 0) #4
  %4 = and i64 %3, 4294967295
  %5 = icmp eq i64 %4, 0
  br i1 %5, label %6, label %7
6:
  store atomic i32 1, ptr %2 syncscope("agent-one-as") monotonic, align 4
  br label %7
7:
  tail call void @llvm.amdgcn.wave.barrier()
  %8 = load atomic i32, ptr %2 syncscope("agent-one-as") monotonic, align 4
  %9 = icmp eq i32 %8, 0
  br i1 %9, label %10, label %13
10:
  tail call void @llvm.amdgcn.s.sleep(i32 1)
  %11 = load atomic i32, ptr %2 syncscope("agent-one-as") monotonic, align 4
  %12 = icmp eq i32 %11, 0
  br i1 %12, label %10, label %13, !llvm.loop !4
13:
  ret void
}
declare void @llvm.amdgcn.wave.barrier() #1
declare void @llvm.amdgcn.s.sleep(i32 immarg) #2
declare hidden i64 @__ockl_get_local_id(i32 noundef) local_unnamed_addr #3
attributes #0 = { convergent mustprogress nofree norecurse nounwind "amdgpu-flat-work-group-size"="1,1024" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx90a" "uniform-work-group-size"="true" }
attributes #1 = { convergent mustprogress nocallback nofree nounwind willreturn }
attributes #2 = { mustprogress nocallback nofree nosync nounwind willreturn }
attributes #3 = { convergent mustprogress nofree nounwind willreturn memory(none) "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx90a" }
attributes #4 = { convergent nounwind willreturn memory(none) }
!llvm.module.flags = !{!0, !1, !2}
!llvm.ident = !{!3}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 400}
!1 = !{i32 1, !"wchar_size", i32 4}
!2 = !{i32 8, !"PIC Level", i32 1}
!3 = !{!"Debian clang version 16.0.6 (15~deb12u1)"}
!4 = distinct !{!4, !5}
!5 = !{!"llvm.loop.mustprogress"}
