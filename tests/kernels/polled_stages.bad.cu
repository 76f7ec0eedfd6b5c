// block=64 expect=undefined
// The counter is polled before anybody has set it.
extern "C" __global__ void ping_pong(int *out) {
  __shared__ volatile int turn;
  __shared__ int item;
  __syncthreads();
  if (threadIdx.x % 32 != 0) return;
  int consumes = threadIdx.x / 32;
  for (int round = 0; round < 3; round++) {
    while (turn != 2 * round + consumes) {}
    __threadfence_block();
    if (consumes) out[round] = item; else item = round * round;
    __threadfence_block();
    turn = 2 * round + consumes + 1;
  }
}
