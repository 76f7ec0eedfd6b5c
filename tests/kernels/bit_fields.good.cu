// block=64 expect=ok
// Setting a bit-field reads its word, and leaves the other bits as undefined as they were.
struct Flags {
  unsigned visited : 1, depth : 7, spare : 24;
};

extern "C" __global__ void depths(int *out) {
  __shared__ Flags flags[64];
  flags[threadIdx.x].visited = threadIdx.x % 2;
  flags[threadIdx.x].depth = threadIdx.x;
  __syncthreads();
  Flags other = flags[threadIdx.x ^ 33];
  if (other.visited) out[threadIdx.x] = other.depth;
}
