// grid=3 block=1 arg=1 expect=ok
// Every path gives the semaphore back, and its release and acquire order the accesses to the log.
#include <cuda/semaphore>

__device__ cuda::binary_semaphore<cuda::thread_scope_device> guard{1};
__device__ int length;
__device__ int entries[8];

extern "C" __global__ void append(int capacity) {
  guard.acquire();
  if (length < capacity) entries[length++] = blockIdx.x;
  guard.release();
}
