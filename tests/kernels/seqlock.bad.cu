// grid=2 block=1 expect=assertion
// With no acquire fence after the fields are read, the second look at the version may be stale, and a torn pair passes.
#include <cassert>
#include <cuda/atomic>

using Word = cuda::atomic<int, cuda::thread_scope_device>;
struct Range {
  Word version, low, high;
};

extern "C" __global__ void snapshot(Range *range) {
  if (blockIdx.x == 0) {
    range->version.store(1, cuda::memory_order_relaxed);
    cuda::atomic_thread_fence(cuda::memory_order_release, cuda::thread_scope_device);
    range->low.store(-7, cuda::memory_order_relaxed);
    range->high.store(7, cuda::memory_order_relaxed);
    range->version.store(2, cuda::memory_order_release);
    return;
  }
  int before, low, high;
  do {
    before = range->version.load(cuda::memory_order_acquire);
    low = range->low.load(cuda::memory_order_relaxed);
    high = range->high.load(cuda::memory_order_relaxed);
  } while (before % 2 != 0 || before != range->version.load(cuda::memory_order_relaxed));
  assert(low + high == 0);
}
