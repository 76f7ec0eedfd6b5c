// grid=2 block=32 expect=race
// A warp is taken to have one leader, which needs no atomic.
extern "C" __global__ void count_odd(const int *in, int *count) {
  if ((in[blockIdx.x * 32 + threadIdx.x] + threadIdx.x) % 2 == 0) return;
  unsigned together = __activemask();
  int leader = __ffs(together) - 1;
  if (threadIdx.x == leader) count[blockIdx.x] += __popc(together);
}
