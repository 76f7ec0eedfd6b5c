// grid=1 block=64 expect=ok
// __syncwarp orders lane 0's write before the other lanes' reads.
#include <cassert>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

constexpr int WARPS = 2;

extern "C" __global__ void cumulative_share(float *out) {
  using Reduce = cub::WarpReduce<int>;
  using Scan = cub::WarpScan<int>;
  __shared__ Reduce::TempStorage reduce[WARPS];
  __shared__ Scan::TempStorage scan[WARPS];
  __shared__ int totals[WARPS];

  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32, weight = threadIdx.x + 1;
  const int total = Reduce(reduce[warp]).Sum(weight);  // valid in lane 0 alone
  if (lane == 0) totals[warp] = total;
  int running;
  Scan(scan[warp]).InclusiveSum(weight, running);
  __syncwarp();
  if (lane == 31) assert(running == totals[warp]);
  out[threadIdx.x] = static_cast<float>(running) / totals[warp];
}
