// A barrier for the grid, which the last block resets for its next use.
__global__ void meet(unsigned *arrived) {
  if (atomicAdd(arrived, 1) == gridDim.x - 1) {
    atomicExch(arrived, 0);
  } else {
    while (atomicAdd(arrived, 0) != gridDim.x) {}
  }
}
