// args: --block 64 --arg buf --arg buf --arg 40 expect=undefined
// The last element is subtracted from a slot that nobody has written.
extern "C" __global__ void differences(const int *in, int *out, int n) {
  __shared__ int tile[65];
  int i = threadIdx.x;
  if (i < n) tile[i] = in[i];
  __syncthreads();
  int here = tile[i], next = tile[i + 1];
  out[i] = i < n ? next - here : 0;
}
