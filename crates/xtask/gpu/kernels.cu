// The kernels of `cargo xtask gpu-kernels`. Every one of them ends by itself.
#include <cassert>
#include <cooperative_groups.h>
#include <cuda/atomic>

__device__ int calls = 5;
__device__ int *pointer = &calls;
__device__ char odd[3] = {1, 2, 3};
__managed__ float total = 0.5f;

// Each launch must start from the same contents.
extern "C" __global__ void reset(int *data, short amount, float *more) {
  static int own;
  data[2] += amount;
  more[9] *= 2;
  *pointer += ++own;
  odd[2]++;
  total += 1;
}

// libcu++ 13.0 issues `atom` on a stack address. Each thread should read back 1.
extern "C" __global__ void stack_atomic(int *out) {
  cuda::atomic<int, cuda::thread_scope_block> mine{0};
  mine.fetch_add(1);
  out[threadIdx.x] = mine.load();
}

extern "C" __global__ void last_wins(int *out) { atomicExch(out, blockIdx.x + 1); }

extern "C" __global__ void fails(int *data) {
  assert(data[0] == 0);
  assert(threadIdx.x < 3);
}

__device__ unsigned long long now() {
  unsigned long long nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

extern "C" __global__ void fails_rarely() { assert(now() / 1024 % 1000 != 0); }

extern "C" __global__ void traps(int *data) {
  if (data[0] == 0) __trap();
}

extern "C" __global__ void stores(char *data, long long offset) { *(int *)(data + offset) = 1; }

extern "C" __global__ void counts(int *data, size_t n) {
  for (size_t i = 0; i < n && i < 100; i++) data[i] = 1;
}

extern "C" __global__ void slow() {
  for (auto end = now() + 15'000'000'000; now() < end;) {
  }
}

extern "C" __global__ void prints(int *out) { *out = printf("%d\n", 1); }

extern "C" __global__ void grid_sync(int *out) {
  extern __shared__ int dynamic[];
  dynamic[20000] = 1;
  atomicAdd(out, dynamic[20000 + out[2]]);
  cooperative_groups::this_grid().sync();
  if (blockIdx.x == 0) out[1] = out[0];
}

extern "C" __global__ void __cluster_dims__(2) clustered(int *out) {
  cooperative_groups::this_cluster().sync();
  out[blockIdx.x] = cooperative_groups::this_cluster().block_rank() + 1;
}

extern "C" __global__ void tickets(int *next, int *out) { out[blockIdx.x] = atomicAdd(next, 1); }

extern "C" __global__ void nothing() {}

extern "C" __global__ void fills(int *out) { out[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
