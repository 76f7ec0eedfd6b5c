; What the fuzzed scenarios launch on AMD.
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k0() #0 {
  ret void
}
define amdgpu_kernel void @k1(ptr addrspace(1) %p) #0 {
  %r = atomicrmw xchg ptr addrspace(1) %p, i32 1 acq_rel, align 4
  ret void
}
define amdgpu_kernel void @k2(ptr addrspace(1) %p, ptr addrspace(1) %q) #0 {
  %r = load atomic i32, ptr addrspace(1) %p acquire, align 4
  store i32 %r, ptr addrspace(1) %q, align 4
  ret void
}
define amdgpu_kernel void @ks(i32 %n, { ptr, i32 } %s) #0 {
  ret void
}
attributes #0 = { "target-cpu"="gfx90a" }
