// grid=3 block=1 expect=ok
// The polled word is its own payload: each block waits for the running total of the one before.
extern "C" __global__ void chain(volatile int *totals, int *out) {
  int before = 0;
  if (blockIdx.x > 0) {
    while ((before = totals[blockIdx.x - 1]) == 0) {}
  }
  totals[blockIdx.x] = before + blockIdx.x + 1;
  out[blockIdx.x] = before;
}
