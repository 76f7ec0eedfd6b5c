// grid=1 block=64 expect=ok
// A barrier separates the scatter from the coalesced copy.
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
  __syncthreads();
  if (threadIdx.x < kept) {
    assert(packed[threadIdx.x] == 3 * threadIdx.x);
    out[threadIdx.x] = packed[threadIdx.x];
  }
}
