// args: --block 32 --arg buf --arg buf --arg 20 expect=ok
// Lanes shuffle from lanes that are absent, and drop what they get.
extern "C" __global__ void sum(const int *in, int *out, int n) {
  int lane = threadIdx.x;
  unsigned mask = __ballot_sync(~0u, lane < n);
  if (lane >= n) return;
  int total = in[lane];
  for (int step = 16; step > 0; step /= 2) {
    int other = __shfl_down_sync(mask, total, step);
    if (lane + step < n) total += other;
  }
  if (lane == 0) *out = total;
}
