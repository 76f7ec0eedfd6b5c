// grid=1 block=64 expect=ok
// The ranks are a permutation, so each slot has one writer, and the exchange's own barrier orders its reader.
#include <cassert>
#include <cub/block/block_exchange.cuh>

constexpr int THREADS = 64, ITEMS = 2, TILE = THREADS * ITEMS;

extern "C" __global__ void reverse() {
  using Exchange = cub::BlockExchange<int, THREADS, ITEMS>;
  __shared__ Exchange::TempStorage storage;

  int items[ITEMS], ranks[ITEMS];
  for (int i = 0; i < ITEMS; ++i) {
    items[i] = threadIdx.x * ITEMS + i;
    ranks[i] = TILE - 1 - (threadIdx.x * ITEMS + i);
  }
  Exchange(storage).ScatterToBlocked(items, ranks);
  assert(items[0] == TILE - 1 - threadIdx.x * ITEMS);
}
