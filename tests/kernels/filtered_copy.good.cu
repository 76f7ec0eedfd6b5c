// grid=2 block=64 expect=ok
// Which threads write turns on the data, and each writes its own element.
extern "C" __global__ void threshold(const float *in, float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (in[i] > 0.5f) out[i] = in[i];
}
