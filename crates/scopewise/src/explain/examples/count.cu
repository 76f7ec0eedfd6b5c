__global__ void count(int *counter) { atomicAdd_system(counter, 1); }
