// block=96 expect=ok
// Only as many partial sums are read as there are warps.
__device__ float warp_sum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(~0u, value, step);
  return value;
}

extern "C" __global__ void softmax(const float *in, float *out) {
  __shared__ float partial[32];
  int lane = threadIdx.x % 32;
  float weight = __expf(in[threadIdx.x]), total = warp_sum(weight);
  if (lane == 0) partial[threadIdx.x / 32] = total;
  __syncthreads();
  total = warp_sum(lane < blockDim.x / 32 ? partial[lane] : 0.0f);
  out[threadIdx.x] = weight / total;
}
