// grid=1 block=2 expect=ok
// The lanes come together again before any of them waits.
#include <hip/hip_runtime.h>
#include "atomic_ref.h"

extern "C" __global__ void k(int *word) {
  AtomicRef<int, __HIP_MEMORY_SCOPE_AGENT> flag(*word);
  if (threadIdx.x == 0) flag.store(1, __ATOMIC_RELAXED);
  __builtin_amdgcn_wave_barrier();
  while (flag.load(__ATOMIC_RELAXED) == 0) __builtin_amdgcn_s_sleep(1);
}
