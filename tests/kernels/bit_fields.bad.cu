// block=64 expect=undefined
// The bit that decides the branch is never set.
struct Flags {
  unsigned visited : 1, depth : 7, spare : 24;
};

extern "C" __global__ void depths(int *out) {
  __shared__ Flags flags[64];
  flags[threadIdx.x].depth = threadIdx.x;
  __syncthreads();
  Flags other = flags[threadIdx.x ^ 33];
  if (other.visited) out[threadIdx.x] = other.depth;
}
