#include <cassert>

__global__ void exclude(volatile int *flags, int *inside) {
  flags[blockIdx.x] = 1;
  __threadfence();  // keeps the store before the load
  if (flags[1 - blockIdx.x] == 0) {
    int others = atomicAdd(inside, 1);
    assert(others == 0);
  }
}
