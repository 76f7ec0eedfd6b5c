// The device's `malloc` is not modelled.
__global__ void keep(int **slots) {
  int *mine = (int *)malloc(sizeof(int));
  *mine = threadIdx.x;
  slots[threadIdx.x] = mine;
}
