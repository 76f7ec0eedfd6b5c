// block=2 expect=ok
// Atomics of two bytes are a loop around the word that holds them, whose other half is never set.
#include <cuda/atomic>

extern "C" __global__ void count(int *out) {
  alignas(4) __shared__ unsigned short counter[2];
  if (threadIdx.x == 0) counter[0] = 0;
  __syncthreads();
  cuda::atomic_ref<unsigned short, cuda::thread_scope_block>(counter[0]).fetch_add(1, cuda::memory_order_relaxed);
  __syncthreads();
  if (threadIdx.x == 0) *out = counter[0];
}
