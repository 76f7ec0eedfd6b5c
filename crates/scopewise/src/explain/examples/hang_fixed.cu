__global__ void meet(unsigned *arrived) {
  // The count only grows, so no block can miss it.
  unsigned round = atomicAdd(arrived, 1) / gridDim.x;
  while (atomicAdd(arrived, 0) / gridDim.x == round) {}
}
