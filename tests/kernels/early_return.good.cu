// args: --grid 2 --block 64 --arg buf --arg buf --arg 96 expect=ok
// A whole warp returns before the barrier, and nobody reads what it would have written.
extern "C" __global__ void swap_pairs(const int *in, int *out, int n) {
  __shared__ int tile[64];
  int i = blockIdx.x * 64 + threadIdx.x;
  if (i >= n) return;
  tile[threadIdx.x] = in[i];
  __syncthreads();
  out[i] = tile[threadIdx.x ^ 1];
}
