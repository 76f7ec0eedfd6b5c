// grid=2 block=32 expect=ok
// A barrier ends the load's use of the union before the store's begins.
#include <cub/block/block_load.cuh>
#include <cub/block/block_store.cuh>

constexpr int THREADS = 32, ITEMS = 2;

extern "C" __global__ void widen(const int *in, long long *out) {
  using Load = cub::BlockLoad<int, THREADS, ITEMS, cub::BLOCK_LOAD_TRANSPOSE>;
  using Store = cub::BlockStore<long long, THREADS, ITEMS, cub::BLOCK_STORE_TRANSPOSE>;
  __shared__ union {
    Load::TempStorage load;
    Store::TempStorage store;
  } storage;

  const int tile = blockIdx.x * THREADS * ITEMS;
  int narrow[ITEMS];
  Load(storage.load).Load(in + tile, narrow);
  long long wide[ITEMS] = {narrow[0], static_cast<long long>(narrow[0]) + narrow[1]};
  __syncthreads();
  Store(storage.store).Store(out + tile, wide);
}
