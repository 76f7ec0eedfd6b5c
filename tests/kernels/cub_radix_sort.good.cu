// grid=1 block=32 expect=ok
// A barrier ends the sort's use of the union before the tails are written.
#include <cassert>
#include <cub/block/block_radix_sort.cuh>

constexpr int THREADS = 32, ITEMS = 2, BITS = 6;

extern "C" __global__ void sort_and_verify() {
  using Sort = cub::BlockRadixSort<unsigned, THREADS, ITEMS>;
  __shared__ union {
    Sort::TempStorage sort;
    unsigned tails[THREADS];
  } storage;

  unsigned keys[ITEMS];
  for (int i = 0; i < ITEMS; ++i) keys[i] = (threadIdx.x * ITEMS + i) * 37 % (1 << BITS);
  Sort(storage.sort).Sort(keys, 0, BITS);
  __syncthreads();
  storage.tails[threadIdx.x] = keys[ITEMS - 1];
  __syncthreads();
  assert(keys[0] < keys[1]);
  if (threadIdx.x > 0) assert(storage.tails[threadIdx.x - 1] < keys[0]);
}
