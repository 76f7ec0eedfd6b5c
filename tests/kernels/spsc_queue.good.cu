// grid=2 block=1 arg=3 expect=ok
// Both indices are released and acquired, which orders a slot's write before its read, and that before its reuse.
#include <cassert>
#include <cuda/atomic>

constexpr unsigned CAPACITY = 2;

struct Queue {
  cuda::atomic<unsigned, cuda::thread_scope_device> head, tail;
  int slots[CAPACITY];

  __device__ void push(int item) {
    const unsigned at = tail.load(cuda::memory_order_relaxed);
    while (at - head.load(cuda::memory_order_acquire) == CAPACITY) {}
    slots[at % CAPACITY] = item;
    tail.store(at + 1, cuda::memory_order_release);
  }

  __device__ int pop() {
    const unsigned at = head.load(cuda::memory_order_relaxed);
    while (tail.load(cuda::memory_order_acquire) == at) {}
    const int item = slots[at % CAPACITY];
    head.store(at + 1, cuda::memory_order_release);
    return item;
  }
};
__device__ Queue queue;

extern "C" __global__ void stream(int items) {
#pragma unroll 1
  for (int i = 0; i < items; ++i) {
    if (blockIdx.x == 0) {
      queue.push(100 + i);
    } else {
      const int item = queue.pop();
      assert(item == 100 + i);
    }
  }
}
