// grid=2 block=16,16 expect=ok
// The column that pads the tile against bank conflicts is never written, and never read.
extern "C" __global__ void transpose(const float *in, float *out) {
  __shared__ float tile[16][17];
  int base = blockIdx.x * 256;
  tile[threadIdx.y][threadIdx.x] = in[base + threadIdx.y * 16 + threadIdx.x];
  __syncthreads();
  out[base + threadIdx.y * 16 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
