// args: --grid 2 --block 64 --arg buf --arg buf --arg 100 expect=undefined
// Threads past the end leave their slots as they find them, and those are summed.
extern "C" __global__ void sum(const float *in, float *sums, int n) {
  __shared__ float part[64];
  int i = blockIdx.x * 64 + threadIdx.x;
  if (i < n) part[threadIdx.x] = in[i];
  __syncthreads();
  for (int step = 32; step > 0; step /= 2) {
    if (threadIdx.x < step) part[threadIdx.x] += part[threadIdx.x + step];
    __syncthreads();
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = part[0];
}
