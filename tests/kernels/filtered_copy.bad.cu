// grid=2 block=64 expect=race
// The block is left out of the index of the output, which only shows on data that passes the test.
extern "C" __global__ void threshold(const float *in, float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (in[i] > 0.5f) out[threadIdx.x] = in[i];
}
