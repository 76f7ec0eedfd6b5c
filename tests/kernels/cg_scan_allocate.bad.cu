// grid=1 block=32 expect=undefined
// An inclusive scan gives the end of a lane's share, not its start, so the last lane writes past the pool.
#include <cassert>
#include <cooperative_groups.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

constexpr int POOL = 48;

extern "C" __global__ void expand(int *out) {
  __shared__ int pool[POOL];
  cg::thread_block_tile<32> tile = cg::tiled_partition<32>(cg::this_thread_block());

  const int lane = tile.thread_rank(), count = lane < 16 ? 1 : 2;
  const int start = cg::inclusive_scan(tile, count);
  for (int i = 0; i < count; ++i) pool[start + i] = lane;
  tile.sync();
  const int owner = pool[POOL - 1 - lane];
  assert(owner >= 16);
  out[lane] = owner;
}
