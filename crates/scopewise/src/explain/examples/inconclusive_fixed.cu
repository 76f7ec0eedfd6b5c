// The memory comes from the caller.
__global__ void keep(int **slots, int *pool) {
  int *mine = pool + threadIdx.x;
  *mine = threadIdx.x;
  slots[threadIdx.x] = mine;
}
