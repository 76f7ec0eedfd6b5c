// grid=2 block=64 expect=ok
// One thread reads the clock for its block, so that all go the same way to the barrier.
extern "C" __global__ void timed(int *out, long long *cycles) {
  __shared__ long long start;
  __shared__ int tile[64];
  if (threadIdx.x == 0) start = clock64();
  __syncthreads();
  long long now = start;
  int value = 0;
  if (now % 2 == 0) {
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    value = tile[63 - threadIdx.x];
  }
  out[blockIdx.x * 64 + threadIdx.x] = value;
  if (threadIdx.x == 0) cycles[blockIdx.x] = clock64() - now;
}
