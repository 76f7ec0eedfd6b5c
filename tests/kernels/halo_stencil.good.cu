// args: --grid 2 --block 32 --arg buf --arg buf --arg 50 expect=ok
// The tile has a halo, and both of its ends are filled, also where the data ends.
extern "C" __global__ void smooth(const float *in, float *out, int n) {
  __shared__ float tile[34];
  int i = blockIdx.x * 32 + threadIdx.x, at = threadIdx.x + 1;
  tile[at] = i < n ? in[i] : 0.0f;
  if (threadIdx.x == 0) tile[0] = i > 0 ? in[i - 1] : 0.0f;
  if (threadIdx.x == 31) tile[33] = i + 1 < n ? in[i + 1] : 0.0f;
  __syncthreads();
  if (i < n) out[i] = (tile[at - 1] + tile[at] + tile[at + 1]) / 3;
}
