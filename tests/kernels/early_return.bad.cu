// args: --grid 2 --block 64 --arg buf --arg buf --arg 96 expect=undefined
// The partner is in the warp that has returned.
extern "C" __global__ void swap_pairs(const int *in, int *out, int n) {
  __shared__ int tile[64];
  int i = blockIdx.x * 64 + threadIdx.x;
  if (i >= n) return;
  tile[threadIdx.x] = in[i];
  __syncthreads();
  out[i] = tile[threadIdx.x ^ 32];
}
