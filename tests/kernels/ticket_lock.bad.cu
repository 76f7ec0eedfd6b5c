// grid=3 block=1 expect=race
// The turn is passed on at block scope, which is not morally strong with a waiter in another block.
#include <cuda/atomic>

struct TicketLock {
  cuda::atomic<unsigned, cuda::thread_scope_device> next;
  cuda::atomic<unsigned, cuda::thread_scope_block> serving;

  __device__ unsigned lock() {
    const unsigned ticket = next.fetch_add(1, cuda::memory_order_relaxed);
    while (serving.load(cuda::memory_order_acquire) != ticket) __nanosleep(32);
    return ticket;
  }

  __device__ void unlock(unsigned ticket) { serving.store(ticket + 1, cuda::memory_order_release); }
};

extern "C" __global__ void deposit(TicketLock *lock, long long *balance) {
  const unsigned ticket = lock->lock();
  *balance += 10 * (blockIdx.x + 1);
  lock->unlock(ticket);
}
