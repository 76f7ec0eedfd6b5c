// grid=2 block=64 expect=race
// A sum in one launch: the block that finishes last adds up every block's partial sum.
// It learns that it is last from a relaxed atomic, and reads the others' sums with no acquire fence.
constexpr int THREADS = 64;

__device__ unsigned tickets;

__device__ int block_sum(int value) {
  __shared__ int sums[THREADS];
  sums[threadIdx.x] = value;
  for (int stride = THREADS / 2; stride > 0; stride /= 2) {
    __syncthreads();
    if (threadIdx.x < stride) sums[threadIdx.x] += sums[threadIdx.x + stride];
  }
  __syncthreads();
  return sums[0];
}

__global__ void reduce(const int *input, int *partial, int *total) {
  int sum = block_sum(input[blockIdx.x * THREADS + threadIdx.x]);
  if (threadIdx.x != 0) return;

  partial[blockIdx.x] = sum;
  __threadfence();  // release: publishes the partial sum
  if (atomicAdd(&tickets, 1) == gridDim.x - 1) {
    int result = 0;
#pragma unroll 1
    for (unsigned block = 0; block < gridDim.x; ++block) {
      result += partial[block];
    }
    *total = result;
  }
}
