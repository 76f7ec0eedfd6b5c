// grid=1 block=4 expect=race
// Arriving waits for nobody, so a cell is overwritten while its neighbour may still be reading it.
#include <cuda/barrier>

#pragma nv_diag_suppress static_var_with_dynamic_init

extern "C" __global__ void smooth(int *out) {
  __shared__ int cells[4];
  __shared__ cuda::barrier<cuda::thread_scope_block> all_read;
  const int me = threadIdx.x;
  cells[me] = 8 * me;
  if (me == 0) init(&all_read, blockDim.x);
  __syncthreads();

  int sum = cells[(me + 3) % 4] + cells[(me + 1) % 4];
  auto token = all_read.arrive();
  int mean = sum / 2;  // overlaps with the others' reads
  cells[me] = mean;
  all_read.wait(std::move(token));

  __syncthreads();
  out[me] = cells[3 - me];
}
