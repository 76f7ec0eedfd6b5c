// grid=3 block=1 arg=1 expect=hang
// The block that finds the log full returns with the semaphore held, and the third waits for ever.
#include <cuda/semaphore>

__device__ cuda::binary_semaphore<cuda::thread_scope_device> guard{1};
__device__ int length;
__device__ int entries[8];

extern "C" __global__ void append(int capacity) {
  guard.acquire();
  if (length == capacity) return;
  entries[length++] = blockIdx.x;
  guard.release();
}
