// grid=1 block=4 arg=5 expect=hang
// The latch expects a whole tile of six, but only the five elements that exist are counted down.
#include <cassert>
#include <cuda/latch>
#include <new>

constexpr int LOADERS = 3, ITEMS = 2, TILE = LOADERS * ITEMS;
using Latch = cuda::latch<cuda::thread_scope_block>;

extern "C" __global__ void last_tile(int n) {
  __shared__ int tile[TILE];
  alignas(Latch) __shared__ char storage[sizeof(Latch)];
  Latch &loaded = *reinterpret_cast<Latch *>(storage);
  if (threadIdx.x == 0) new (storage) Latch(TILE);
  __syncthreads();

  if (threadIdx.x < LOADERS) {
    const int first = threadIdx.x * ITEMS, count = min(ITEMS, n - first);
    for (int i = 0; i < count; ++i) tile[first + i] = first + i;
    if (count > 0) loaded.count_down(count);
  } else {
    loaded.wait();
    assert(tile[0] + tile[n - 1] == n - 1);
  }
}
