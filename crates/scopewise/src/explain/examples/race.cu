// Block 0 hands a result to block 1.
__global__ void handoff(int *result, int *ready, int *out) {
  if (blockIdx.x == 0) {
    *result = 42;
    atomicExch(ready, 1);
  } else {
    while (atomicAdd(ready, 0) == 0) {}
    *out = *result;
  }
}
