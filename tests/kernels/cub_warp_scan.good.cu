// block=64 expect=ok
// Each warp has its own storage, and the aggregates go through shared memory.
#include <cub/warp/warp_scan.cuh>

extern "C" __global__ void offsets(const int *counts, int *out) {
  __shared__ cub::WarpScan<int>::TempStorage scratch[2];
  __shared__ int totals[2];
  int warp = threadIdx.x / 32, before, total;
  cub::WarpScan<int>(scratch[warp]).ExclusiveSum(counts[threadIdx.x], before, total);
  totals[warp] = total + warp;
  __syncthreads();
  out[threadIdx.x] = before + (warp == 1 ? totals[0] : 0);
}
