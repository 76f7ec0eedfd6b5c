// Kernels for which some advice would pass at one launch and be wrong at another, each beside one for which it is right.
// A comment that starts with `<-` names its line for the tests.
#include <cooperative_groups.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda_pipeline.h>

#define KERNEL extern "C" __global__ void
using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;

// ---- relax: barriers

KERNEL radix4(const int *in, int *out) {
  __shared__ int s[1024];
  int t = threadIdx.x;
  s[t] = in[blockIdx.x * blockDim.x + t];
  __syncthreads();
  for (int d = blockDim.x / 4; d > 0; d /= 4) {
    if (t < d) s[t] += s[t + d] + s[t + 2 * d] + s[t + 3 * d];
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = s[0];
}

KERNEL row_of_argument(int *out, int width) {
  __shared__ int s[1024];
  int t = threadIdx.x;
  s[t] = t;
  __syncthreads();  // <- any width
  out[blockIdx.x * blockDim.x + t] = s[t / width * width];
}

KERNEL row_of_16(int *out) {
  __shared__ int s[1024];
  int t = threadIdx.x;
  s[t] = t;
  __syncthreads();  // <- width 16
  out[blockIdx.x * blockDim.x + t] = s[t / 16 * 16];
}

// Only threads from 256 on read another warp's words.
KERNEL far_threads(int *out) {
  __shared__ int s[1024];
  int t = threadIdx.x;
  s[t] = t;
  __syncthreads();
  out[blockIdx.x * blockDim.x + t] = s[t & 255];
}

KERNEL shift(int *out, int by) {
  __shared__ int s[2048];
  s[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = s[threadIdx.x + by];
}

KERNEL own_word(const int *in, int *out) {
  __shared__ int s[1024];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  s[threadIdx.x] = in[i];
  __syncthreads();  // <- hands nothing over
  out[i] = s[threadIdx.x];
}

KERNEL reverse_in_place(const int *in, int *out) {
  int first = blockIdx.x * blockDim.x, value = in[first + blockDim.x - 1 - threadIdx.x];
  __syncthreads();
  out[first + threadIdx.x] = value;
}

// ---- relax: scopes and orders

KERNEL scatter(const int *index, int *out) { atomicAdd(&out[index[blockIdx.x * blockDim.x + threadIdx.x]], 1); }

KERNEL shards(int *out) { atomicAdd(&out[blockIdx.x % 8], 1); }

KERNEL strided_counters(int *out, int stride) { atomicAdd(&out[blockIdx.x * stride], 1); }

KERNEL overlapping_bins(const int *in, int *out) { atomicAdd(&out[blockIdx.x * 128 + (in[threadIdx.x] & 255)], 1); }

KERNEL own_bins(const int *in, int *out) {
  atomicAdd(&out[blockIdx.x * 256 + (in[threadIdx.x] & 255)], 1);  // <- bins of the block
}

// With a shift of 0, block 1 reads only its own word.
KERNEL hand_over(int *data, int *flag, int *out, int shift) {
  if (threadIdx.x != 0 || blockIdx.x > 1) return;
  if (blockIdx.x == 0) {
    data[0] = 1;
    Flag(*flag).store(1, cuda::memory_order_release);  // <- publishes for some arguments
  } else {
    while (Flag(*flag).load(cuda::memory_order_acquire) == 0) {}
    *out = data[1 - shift];
  }
}

// ---- fix: who comes to a barrier

KERNEL guard(int *out, int *total, int n) {
  __shared__ int s[1024];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (i < n) {  // <- guard by an argument
    s[t] = i;
    out[i] = s[t] - (t ? s[t - 1] : 0);
  }
  __syncthreads();
  if (t == 0) total[blockIdx.x] = s[0];
}

KERNEL last_guard(int *out, int n) {
  __shared__ int s[1024];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (i < n) {  // <- guard to the end
    s[t] = i;
    out[i] = s[t ^ 32];
  }
}

KERNEL data_guard(const int *in, int *out) {
  __shared__ int s[1024];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (in[i] >= 0) {  // <- guard by data
    s[t] = i;
    out[i] = s[t ^ 32];
  }
  __syncthreads();
}

KERNEL block_guard(const int *in, int *out, int blocks) {
  __shared__ int s[1024];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (blockIdx.x < blocks && in[blockIdx.x] >= 0) {
    s[t] = i;
    out[i] = s[t ^ 32];  // <- under a guard of the block
  }
  __syncthreads();
}

KERNEL warp_guard(int *out, int rows) {
  __shared__ int s[1024];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (i / 32 < rows) {
    s[t] = i;
    out[i] = s[t ^ 1];  // <- under a guard of the warp
  }
  __syncthreads();
}

KERNEL stride(int *out, int n) {
  __shared__ int s[1024];
  int t = threadIdx.x;
  for (int i = t; i < n; i += blockDim.x) {  // <- laps by thread
    s[t] = i;
    out[i] = s[t ^ 1];
  }
  __syncthreads();
  if (t == 0) out[n] = s[0];
}

KERNEL same_laps(int *out, int n) {
  __shared__ int s[1024];
  int t = threadIdx.x, sum = 0;
#pragma unroll 1
  for (int first = 0; first < n; first += blockDim.x) {
    s[t] = first + t;  // <- starts a lap
    sum += s[t ^ 1];  // <- reads in a lap
  }
  out[blockIdx.x * blockDim.x + t] = sum;
}

// Threads could read different limits, but the barrier that is there relies on their not doing so.
KERNEL agreed_laps(const volatile int *limit, int *out) {
  __shared__ int s[1024];
  int t = threadIdx.x, sum = 0;
  for (int lap = 0; lap < *limit; ++lap) {
    s[t] = lap;  // <- starts an agreed lap
    __syncthreads();
    sum += s[t ^ 32];
  }
  out[blockIdx.x * blockDim.x + t] = sum;
}

KERNEL unsynchronised_row(int *out, int width) {
  __shared__ int s[1024];
  int t = threadIdx.x;
  s[t] = t;
  out[blockIdx.x * blockDim.x + t] = s[t / width * width];  // <- reads its row
}

// ---- fix: the grid, and data

KERNEL grid_sum(int *sum, int *out) {
  auto grid = cooperative_groups::this_grid();
  int total = 0;
  while (total < 1) {
    atomicAdd(sum, 1);
    total = *sum;  // <- reads the sum
    grid.sync();
  }
  out[blockIdx.x] = total;
}

KERNEL grid_exchange(int *data, int *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  data[i] = i;
  out[i] = data[gridDim.x * blockDim.x - 1 - i];  // <- reads another block's
}

// A thread that has returned never comes to `grid.sync()`.
KERNEL grid_return(int *data, int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  data[i] = i;
  out[i] = data[n - 1 - i];
}

// The loop retries, and polls nothing.
KERNEL reset_maximum(int *most) {
  if (blockIdx.x == 0) *most = 0;
  int seen = 0, old;
  while ((old = atomicCAS(most, seen, max(seen, blockIdx.x + 1))) != seen) seen = old;
}

KERNEL volatile_sum(volatile int *sum, int *out) {
  if (blockIdx.x == 0)
    *sum = 5;
  else
    out[blockIdx.x] = *sum;
}

// ---- fix: lost writes

template <int STAGES>
__device__ void pipeline(const int *in, int *out, int tiles) {
  __shared__ int ring[STAGES][64];
  int t = threadIdx.x;
  for (int tile = 0; tile < 2; ++tile) __pipeline_memcpy_async(&ring[tile][t], &in[64 * tile + t], 4);
#pragma unroll 1
  for (int tile = 0; tile < tiles; ++tile) {
    __pipeline_memcpy_async(&ring[(tile + 2) % STAGES][t], &in[64 * (tile + 2) + t], 4);  // <- fills a stage
    out[64 * tile + t] = ring[tile % STAGES][t];
  }
}

KERNEL two_stages(const int *in, int *out, int tiles) { pipeline<2>(in, out, tiles); }

KERNEL three_stages(const int *in, int *out, int tiles) { pipeline<3>(in, out, tiles); }

// The first copy is waited for, so the race is between the second and the read.
KERNEL early_refill(const int *in, int *out) {
  __shared__ int stage[64];
  int t = threadIdx.x;
  __pipeline_memcpy_async(&stage[t], &in[t], 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __pipeline_memcpy_async(&stage[t], &in[64 + t], 4);
  __pipeline_commit();
  out[t] = stage[t];
}

// The same, where an mbarrier does the waiting.
KERNEL early_refill_at_mbarrier(const int *in, int *out) {
  __shared__ int stage[64];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> full;
  int t = threadIdx.x;
  if (t == 0) init(&full, blockDim.x);
  __syncthreads();
  cuda::memcpy_async(&stage[t], &in[t], cuda::aligned_size_t<4>(4), full);
  full.arrive_and_wait();
  cuda::memcpy_async(&stage[t], &in[64 + t], cuda::aligned_size_t<4>(4), full);
  out[t] = stage[t];
}

// With a barrier between the read and the write, all threads would write one value.
KERNEL shared_count(int *out) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  count += 1;
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = count;
}
