// Each thread takes the value of the next.
__global__ void rotate(int *values) {
  __shared__ int tile[32];
  tile[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = tile[threadIdx.x + 1];
}
