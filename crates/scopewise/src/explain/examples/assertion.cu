#include <cassert>

// Each block raises its flag, and goes in only if the other's is down.
__global__ void exclude(volatile int *flags, int *inside) {
  flags[blockIdx.x] = 1;
  if (flags[1 - blockIdx.x] == 0) {
    int others = atomicAdd(inside, 1);
    assert(others == 0);
  }
}
