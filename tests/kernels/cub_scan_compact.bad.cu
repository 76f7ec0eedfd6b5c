// grid=1 block=64 expect=race|assertion
// The scan's barriers all come before the scatter, so the packed items are read while others are still written.
#include <cassert>
#include <cub/block/block_scan.cuh>

constexpr int THREADS = 64;

extern "C" __global__ void keep_multiples_of_three(int *out) {
  using Scan = cub::BlockScan<int, THREADS>;
  __shared__ Scan::TempStorage storage;
  __shared__ int packed[THREADS];

  const int item = threadIdx.x, keep = item % 3 == 0;
  int position, kept;
  Scan(storage).ExclusiveSum(keep, position, kept);
  if (keep) packed[position] = item;
  if (threadIdx.x < kept) {
    assert(packed[threadIdx.x] == 3 * threadIdx.x);
    out[threadIdx.x] = packed[threadIdx.x];
  }
}
