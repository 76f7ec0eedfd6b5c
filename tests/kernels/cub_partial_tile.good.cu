// args: --block 64 --arg buf --arg buf --arg 100 expect=ok
// A guarded load leaves the items past the end undefined, and a guarded store drops them.
#include <cub/block/block_load.cuh>
#include <cub/block/block_store.cuh>

using Load = cub::BlockLoad<int, 64, 2, cub::BLOCK_LOAD_TRANSPOSE>;
using Store = cub::BlockStore<int, 64, 2, cub::BLOCK_STORE_TRANSPOSE>;

extern "C" __global__ void triple(const int *in, int *out, int n) {
  __shared__ union {
    Load::TempStorage load;
    Store::TempStorage store;
  } scratch;
  int items[2];
  Load(scratch.load).Load(in, items, n);
  __syncthreads();
  for (int &item : items) item *= 3;
  Store(scratch.store).Store(out, items, n);
}
