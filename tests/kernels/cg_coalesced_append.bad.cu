// grid=2 block=4 expect=race
// Only the leader learns where the group's slots start, so the other lanes of two groups write the same slots.
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

__device__ int reserve_slot(int *length) {
  cg::coalesced_group active = cg::coalesced_threads();
  int start = 0;
  if (active.thread_rank() == 0) start = atomicAdd(length, active.size());
  return start + active.thread_rank();
}

extern "C" __global__ void keep_odd(int *length, int *out) {
  const int item = blockIdx.x * blockDim.x + threadIdx.x;
  if (item % 2 == 1) out[reserve_slot(length)] = item;
}
