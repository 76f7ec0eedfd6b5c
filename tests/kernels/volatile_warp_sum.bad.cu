// block=32 expect=race
// Lanes do not run in step, and `volatile` does not make them.
extern "C" __global__ void sum(const int *in, int *out) {
  __shared__ volatile int part[32];
  int lane = threadIdx.x, total = in[lane] + lane;
  for (int step = 16; step > 0; step /= 2) {
    part[lane] = total;
    if (lane < step) total += part[lane + step];
    __syncwarp();
  }
  if (lane == 0) *out = total;
}
