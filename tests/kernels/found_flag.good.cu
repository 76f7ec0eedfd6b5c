// grid=2 block=64 expect=ok
// Every thread that finds something writes the same value.
extern "C" __global__ void any_negative(const int *in, int *found) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (in[i] < 0) *found = 1;
}
