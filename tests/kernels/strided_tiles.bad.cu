// args: --block 64 --arg buf --arg buf --arg 160 expect=undefined
// Each thread has its own trip count, so some are at the last barrier while others are in the loop.
extern "C" __global__ void shift(const int *in, int *out, int n) {
  __shared__ int tile[64];
  int total = 0;
#pragma unroll 1
  for (int base = 0; base + threadIdx.x < n; base += 64) {
    int i = base + threadIdx.x;
    tile[threadIdx.x] = i < n ? in[i] : 0;
    __syncthreads();
    total += tile[63 - threadIdx.x];
    __syncthreads();
  }
  tile[threadIdx.x] = total;
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x ^ 32];
}
