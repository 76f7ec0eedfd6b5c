// grid=3 block=1 expect=race|assertion
// A permit says that some producer is done, not which, so the first one does not cover the first slot.
#include <cassert>
#include <cuda/semaphore>

__device__ cuda::counting_semaphore<cuda::thread_scope_device> filled{0};

extern "C" __global__ void gather(int *slots) {
  const int producers = gridDim.x - 1;
  if (blockIdx.x < producers) {
    slots[blockIdx.x] = 5;
    filled.release();
    return;
  }
  int sum = 0;
#pragma unroll 1
  for (int i = 0; i < producers; ++i) {
    filled.acquire();
    sum += slots[i];
  }
  assert(sum == 5 * producers);
}
