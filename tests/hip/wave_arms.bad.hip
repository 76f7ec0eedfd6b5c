// grid=1 block=2 expect=hang|inconclusive
// The writer and the waiter are lanes of one wavefront in different arms, and the waiter's may run first.
#include <hip/hip_runtime.h>
#include "atomic_ref.h"

extern "C" __global__ void k(int *word) {
  AtomicRef<int, __HIP_MEMORY_SCOPE_AGENT> flag(*word);
  if (threadIdx.x != 0) {
    while (flag.load(__ATOMIC_RELAXED) == 0) __builtin_amdgcn_s_sleep(1);
  } else {
    flag.store(1, __ATOMIC_RELAXED);
  }
}
