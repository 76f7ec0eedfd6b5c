__global__ void handoff(int *result, int *ready, int *out) {
  if (blockIdx.x == 0) {
    *result = 42;
    __threadfence();  // release: the result comes before the flag
    atomicExch(ready, 1);
  } else {
    while (atomicAdd(ready, 0) == 0) {}
    __threadfence();  // acquire: the flag comes before the read
    *out = *result;
  }
}
