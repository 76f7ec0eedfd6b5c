// block=32 expect=ok
// The old sum over volatile shared memory is right once each step is fenced off by `__syncwarp`.
extern "C" __global__ void sum(const int *in, int *out) {
  __shared__ volatile int part[32];
  int lane = threadIdx.x, total = in[lane] + lane;
  for (int step = 16; step > 0; step /= 2) {
    part[lane] = total;
    __syncwarp();
    if (lane < step) total += part[lane + step];
    __syncwarp();
  }
  if (lane == 0) *out = total;
}
