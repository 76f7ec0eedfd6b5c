// grid=3 block=1 expect=ok
// Once it holds every permit, the consumer has acquired from every producer.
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
  for (int i = 0; i < producers; ++i) filled.acquire();
  for (int i = 0; i < producers; ++i) sum += slots[i];
  assert(sum == 5 * producers);
}
