// grid=2 block=1 expect=ok
// Sequential consistency puts a fence.sc between raising a flag and reading the other, so at most one block enters.
#include <cuda/atomic>

constexpr auto STORE = cuda::memory_order_seq_cst, LOAD = cuda::memory_order_seq_cst;

__device__ cuda::atomic<int, cuda::thread_scope_device> wants[2], turn;

extern "C" __global__ void exclusive(int *counter) {
  const int me = blockIdx.x, other = 1 - me;
  wants[me].store(1, STORE);
  while (wants[other].load(LOAD)) {
    if (turn.load(LOAD) != me) {
      wants[me].store(0, STORE);
      while (turn.load(LOAD) != me) {}
      wants[me].store(1, STORE);
    }
  }
  *counter += 1;
  turn.store(other, STORE);
  wants[me].store(0, STORE);
}
