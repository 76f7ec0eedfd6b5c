// block=2 expect=race
// The counter is read while the other thread may still be adding to it.
#include <cuda/atomic>

extern "C" __global__ void count(int *out) {
  alignas(4) __shared__ unsigned short counter[2];
  if (threadIdx.x == 0) counter[0] = 0;
  __syncthreads();
  cuda::atomic_ref<unsigned short, cuda::thread_scope_block>(counter[0]).fetch_add(1, cuda::memory_order_relaxed);
  if (threadIdx.x == 0) *out = counter[0];
}
