source_filename = "wave_arms.bad.hip"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"
@__hip_cuid_2e5a69f143b90d0c = addrspace(1) global i8 0
define protected amdgpu_kernel void @k(ptr addrspace(1) noundef captures(none) %0) local_unnamed_addr #0 !dbg !13 {
  %2 = tail call i64 @__ockl_get_local_id(i32 noundef 0) #3, !dbg !16
  %3 = and i64 %2, 4294967295, !dbg !22
  %4 = icmp eq i64 %3, 0, !dbg !22
  br i1 %4, label %11, label %5, !dbg !22
5:
  %6 = load atomic i32, ptr addrspace(1) %0 syncscope("agent") monotonic, align 4, !dbg !23
  %7 = icmp eq i32 %6, 0, !dbg !27
  br i1 %7, label %8, label %12, !dbg !28
8:
  tail call void @llvm.amdgcn.s.sleep(i32 1), !dbg !29
  %9 = load atomic i32, ptr addrspace(1) %0 syncscope("agent") monotonic, align 4, !dbg !23
  %10 = icmp eq i32 %9, 0, !dbg !27
  br i1 %10, label %8, label %12, !dbg !28, !llvm.loop !30
11:
  store atomic i32 1, ptr addrspace(1) %0 syncscope("agent") monotonic, align 4, !dbg !33
  br label %12
12:
  ret void, !dbg !36
}
declare void @llvm.amdgcn.s.sleep(i32 immarg) #1
declare !dbg !37 hidden i64 @__ockl_get_local_id(i32 noundef) local_unnamed_addr #2
attributes #0 = { convergent mustprogress nofree norecurse nounwind "amdgpu-flat-work-group-size"="1,1024" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx90a" "uniform-work-group-size"="true" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind willreturn }
attributes #2 = { convergent mustprogress nofree nounwind willreturn memory(none) "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx90a" "uniform-work-group-size"="false" }
attributes #3 = { convergent nounwind willreturn memory(none) }
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7}
!llvm.ident = !{!8}
!llvm.errno.tbaa = !{!9}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, producer: "Debian clang version 22.1.8 (1~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: LineTablesOnly, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "wave_arms.bad.hip", directory: ".")
!2 = !{i32 1, !"amdhsa_code_object_version", i32 600}
!3 = !{i32 1, !"amdgpu_printf_kind", !"hostcall"}
!4 = !{i32 7, !"Dwarf Version", i32 5}
!5 = !{i32 2, !"Debug Info Version", i32 3}
!6 = !{i32 1, !"wchar_size", i32 4}
!7 = !{i32 8, !"PIC Level", i32 2}
!8 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!9 = !{!10, !10, i64 0}
!10 = !{!"int", !11, i64 0}
!11 = !{!"omnipotent char", !12, i64 0}
!12 = !{!"Simple C++ TBAA"}
!13 = distinct !DISubprogram(name: "k", scope: !1, file: !1, line: 6, type: !14, scopeLine: 6, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!14 = !DISubroutineType(types: !15)
!15 = !{}
!16 = !DILocation(line: 280, column: 12, scope: !17, inlinedAt: !19)
!17 = distinct !DISubprogram(name: "operator()", scope: !18, file: !18, line: 279, type: !14, scopeLine: 279, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!18 = !DIFile(filename: "/usr/include/hip/amd_detail/amd_hip_runtime.h", directory: "")
!19 = distinct !DILocation(line: 299, column: 64, scope: !20, inlinedAt: !21)
!20 = distinct !DISubprogram(name: "operator unsigned int", scope: !18, file: !18, line: 299, type: !14, scopeLine: 299, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!21 = distinct !DILocation(line: 8, column: 7, scope: !13)
!22 = !DILocation(line: 8, column: 19, scope: !13)
!23 = !DILocation(line: 8, column: 47, scope: !24, inlinedAt: !26)
!24 = distinct !DISubprogram(name: "load", scope: !25, file: !25, line: 8, type: !14, scopeLine: 8, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!25 = !DIFile(filename: "./atomic_ref.h", directory: ".")
!26 = distinct !DILocation(line: 9, column: 17, scope: !13)
!27 = !DILocation(line: 9, column: 40, scope: !13)
!28 = !DILocation(line: 9, column: 5, scope: !13)
!29 = !DILocation(line: 9, column: 46, scope: !13)
!30 = distinct !{!30, !28, !31, !32}
!31 = !DILocation(line: 9, column: 72, scope: !13)
!32 = !{!"llvm.loop.mustprogress"}
!33 = !DILocation(line: 9, column: 53, scope: !34, inlinedAt: !35)
!34 = distinct !DISubprogram(name: "store", scope: !25, file: !25, line: 9, type: !14, scopeLine: 9, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!35 = distinct !DILocation(line: 11, column: 10, scope: !13)
!36 = !DILocation(line: 13, column: 1, scope: !13)
!37 = !DISubprogram(name: "__ockl_get_local_id", scope: !18, file: !18, line: 257, type: !14, spFlags: DISPFlagOptimized)
