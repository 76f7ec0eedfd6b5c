// grid=3 block=1 expect=race
// The total is read once, whether or not it is there.
extern "C" __global__ void chain(volatile int *totals, int *out) {
  int before = 0;
  if (blockIdx.x > 0) {
    before = totals[blockIdx.x - 1];
  }
  totals[blockIdx.x] = before + blockIdx.x + 1;
  out[blockIdx.x] = before;
}
