// grid=2 block=32 expect=ok
// A volatile flag is polled, and fences carry the payload.
extern "C" __global__ void hand_over(volatile int *ready, volatile int *payload, int *out) {
  if (threadIdx.x != 0) return;
  if (blockIdx.x == 0) {
    *payload = 42;
    __threadfence();
    *ready = 1;
  } else {
    while (*ready == 0) {}
    __threadfence();
    *out = *payload;
  }
}
