source_filename = "wave_arms.good.hip"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"
@__hip_cuid_71edc0288ab21d28 = addrspace(1) global i8 0
define protected amdgpu_kernel void @k(ptr addrspace(1) noundef captures(none) %0) local_unnamed_addr #0 {
  %2 = tail call i64 @__ockl_get_local_id(i32 noundef 0) #4
  %3 = and i64 %2, 4294967295
  %4 = icmp eq i64 %3, 0
  br i1 %4, label %5, label %6
5:
  store atomic i32 1, ptr addrspace(1) %0 syncscope("agent") monotonic, align 4
  br label %6
6:
  tail call void @llvm.amdgcn.wave.barrier()
  %7 = load atomic i32, ptr addrspace(1) %0 syncscope("agent") monotonic, align 4
  %8 = icmp eq i32 %7, 0
  br i1 %8, label %9, label %12
9:
  tail call void @llvm.amdgcn.s.sleep(i32 1)
  %10 = load atomic i32, ptr addrspace(1) %0 syncscope("agent") monotonic, align 4
  %11 = icmp eq i32 %10, 0
  br i1 %11, label %9, label %12, !llvm.loop !9
12:
  ret void
}
declare void @llvm.amdgcn.wave.barrier() #1
declare void @llvm.amdgcn.s.sleep(i32 immarg) #2
declare hidden i64 @__ockl_get_local_id(i32 noundef) local_unnamed_addr #3
attributes #0 = { convergent mustprogress nofree norecurse nounwind "amdgpu-flat-work-group-size"="1,1024" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx90a" "uniform-work-group-size"="true" }
attributes #1 = { convergent mustprogress nocallback nofree nounwind willreturn }
attributes #2 = { mustprogress nocallback nofree nosync nounwind willreturn }
attributes #3 = { convergent mustprogress nofree nounwind willreturn memory(none) "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx90a" "uniform-work-group-size"="false" }
attributes #4 = { convergent nounwind willreturn memory(none) }
!llvm.module.flags = !{!0, !1, !2, !3}
!llvm.ident = !{!4}
!llvm.errno.tbaa = !{!5}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 600}
!1 = !{i32 1, !"amdgpu_printf_kind", !"hostcall"}
!2 = !{i32 1, !"wchar_size", i32 4}
!3 = !{i32 8, !"PIC Level", i32 2}
!4 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!5 = !{!6, !6, i64 0}
!6 = !{!"int", !7, i64 0}
!7 = !{!"omnipotent char", !8, i64 0}
!8 = !{!"Simple C++ TBAA"}
!9 = distinct !{!9, !10}
!10 = !{!"llvm.loop.mustprogress"}
