// grid=2 block=64 expect=race
// Each writes its own index. Zeroed input would hide that.
extern "C" __global__ void any_negative(const int *in, int *found) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (in[i] < 0) *found = i;
}
