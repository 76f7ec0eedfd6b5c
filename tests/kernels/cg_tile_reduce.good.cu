// grid=1 block=64 expect=ok
// The block's sync orders every tile's write before the first tile's reads.
#include <cassert>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

extern "C" __global__ void block_maximum(int *out) {
  __shared__ int maxima[4];
  cg::thread_block block = cg::this_thread_block();
  cg::thread_block_tile<16> tile = cg::tiled_partition<16>(block);

  int best = cg::reduce(tile, static_cast<int>(block.thread_rank() * 29 % 64), cg::greater<int>());
  if (tile.thread_rank() == 0) maxima[tile.meta_group_rank()] = best;
  block.sync();
  if (tile.meta_group_rank() == 0) {
    best = cg::reduce(tile, maxima[tile.thread_rank() % 4], cg::greater<int>());
    assert(best == 63);
    if (tile.thread_rank() == 0) *out = best;
  }
}
