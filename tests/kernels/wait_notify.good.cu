// grid=3 block=1 expect=ok
// The wait's last load acquires the store that released the table.
#include <cassert>
#include <cuda/atomic>

extern "C" __global__ void lookup(int *table, int *state, int *out) {
  cuda::atomic_ref<int, cuda::thread_scope_device> ready(*state);
  if (blockIdx.x == 0) {
    for (int i = 0; i < 4; ++i) table[i] = i * i;
    ready.store(1, cuda::memory_order_release);
    ready.notify_all();
  } else {
    ready.wait(0, cuda::memory_order_acquire);
    int square = table[blockIdx.x];
    assert(square == blockIdx.x * blockIdx.x);
    out[blockIdx.x] = square;
  }
}
