// Kernels for the tests of `fix` and `relax`. A comment that starts with `<-` names its line for those tests.
#include <cassert>
#include <cuda/atomic>

using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;

extern "C" __global__ void needless(int *partial, unsigned *tickets, int *result) {
  __shared__ bool is_last;
  __threadfence_system();  // <- at the start
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = blockIdx.x + 1;
    __threadfence();  // <- before the ticket
    is_last = atomicAdd(tickets, 1u) == gridDim.x - 1;
    __threadfence();  // <- after the ticket
  }
  __syncthreads();  // <- shares the ticket
  __threadfence_block();  // <- after the barrier
  if (is_last && threadIdx.x == blockDim.x - 1) {
    int sum = 0;
    for (unsigned block = 0; block < gridDim.x; ++block) sum += partial[block];
    *result = sum;
  }
}

// Nothing races here with or without the fences, and nothing is asserted.
extern "C" __global__ void volatile_data(volatile int *partial, unsigned *tickets, int *result) {
  if (threadIdx.x != 0) return;
  partial[blockIdx.x] = blockIdx.x + 1;
  __threadfence();  // <- publishes volatile data
  if (atomicAdd(tickets, 1u) != gridDim.x - 1) return;
  __threadfence();  // <- receives volatile data
  int sum = 0;
  for (unsigned block = 0; block < gridDim.x; ++block) sum += partial[block];
  *result = sum;
}

// The same with data that only atomics touch.
extern "C" __global__ void atomic_data(int *sum, unsigned *tickets, int *result) {
  if (threadIdx.x != 0) return;
  atomicExch(&sum[blockIdx.x], 1);
  __threadfence();  // <- publishes atomic data
  if (atomicAdd(tickets, 1u) != gridDim.x - 1) return;
  __threadfence();  // <- receives atomic data
  *result = atomicAdd(&sum[0], 0);
}

extern "C" __global__ void sequential(int *data, int *flag) {
  if (threadIdx.x != 0) return;
  if (blockIdx.x == 0) {
    *data = 1;
    Flag(*flag).store(1);  // <- seq_cst store
  } else {
    while (Flag(*flag).load() == 0) {}  // <- seq_cst load
    assert(*data == 1);
  }
}

extern "C" __global__ void unreached(int *data, int *flag, int publish) {
  if (blockIdx.x == 0 && threadIdx.x == 0 && publish) {
    *data = 1;
    __threadfence();  // <- never runs
    atomicExch(flag, 1);
  }
}

extern "C" __global__ void one_block(int *out) {
  out[threadIdx.x] = blockIdx.x;
  __threadfence();  // <- one block only
}

// The second lap's instructions do not say which line they come from.
extern "C" __global__ void unrolled(int *data, int *flags, int *beats) {
  if (threadIdx.x != 0 || blockIdx.x > 1) return;
  if (blockIdx.x == 1) {
    while (Flag(flags[1]).load(cuda::memory_order_acquire) == 0) {}
    assert(data[1] == 1);
    return;
  }
#pragma unroll
  for (int lap = 0; lap < 2; ++lap) {
    data[lap] = 1;
    Flag(flags[lap]).store(1, cuda::memory_order_release);  // <- needed in the second lap
    Flag(beats[lap]).store(1, cuda::memory_order_release);
  }
}

extern "C" __global__ void plain_unlock(int *lock, int *count) {
  while (atomicCAS(lock, 0, 1) != 0) {}
  __threadfence();
  *count += 1;
  __threadfence();
  *lock = 0;  // <- plain unlock
}

// Atomic accesses would not race, and would lose updates all the same.
extern "C" __global__ void lost_update(int *count) { *count += 1; }

extern "C" __global__ void late_reset(int *count) {
  if (blockIdx.x == 0) *count = 0;
  atomicAdd(count, 1);
}

extern "C" __global__ void warp_synchronous(int *out) {
  __shared__ int sums[64];
  sums[threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x < 32) {
    sums[threadIdx.x] += sums[threadIdx.x + 32];
    int other = sums[threadIdx.x ^ 16];  // <- reads another lane
    out[64 * blockIdx.x + threadIdx.x] = other;
  }
  __syncthreads();
}

extern "C" __global__ void reused_tile(int *out, int laps) {
  __shared__ int tile[64];
  int sum = 0;
  for (int lap = 0; lap < laps; ++lap) {
    tile[threadIdx.x] = lap;  // <- overwrites the tile
    __syncthreads();
    sum += tile[blockDim.x - 1 - threadIdx.x];
  }
  out[64 * blockIdx.x + threadIdx.x] = sum;
}

extern "C" __global__ void one_lap(int *out, int laps) {
  __shared__ int tile[64];
  for (int lap = 0; lap < laps; ++lap) {
    tile[threadIdx.x] = lap;
    __syncthreads();
    out[64 * blockIdx.x + threadIdx.x] += tile[blockDim.x - 1 - threadIdx.x];
    __syncthreads();  // <- ends a lap
    __syncthreads();  // <- ends it again
  }
}

// With one block, block scope would do.
extern "C" __global__ void last_thread(int *data, volatile int *flag) {
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    *data = 1;
    *flag = 1;  // <- raises a volatile flag
  } else if (blockIdx.x == gridDim.x - 1 && threadIdx.x == blockDim.x - 1) {
    while (*flag == 0) {}
    assert(*data == 1);  // <- reads after a volatile flag
  }
}

extern "C" __global__ void store_buffering(int *flags, int *winners) {
  Flag(flags[blockIdx.x]).store(1, cuda::memory_order_relaxed);
  if (Flag(flags[1 - blockIdx.x]).load(cuda::memory_order_relaxed) == 0) *winners += 1;  // <- reads the other flag
}

// Thread 0 does not load what it has just stored, so the others load in an arm of their own.
extern "C" __global__ void forwarded(int *in, int *out) {
  __shared__ int value;
  if (threadIdx.x == 0) value = in[blockIdx.x];
  out[blockIdx.x * blockDim.x + threadIdx.x] = value;  // <- reads a broadcast
}

extern "C" __global__ void sunk(int *out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 1;
  int value = tile[63 - threadIdx.x];  // <- read only by some
  if (threadIdx.x < 5) out[8 * blockIdx.x + threadIdx.x] = value;
}

extern "C" __global__ void early_return(int *out, unsigned count) {
  __shared__ int tile[64];
  if (threadIdx.x >= count) return;
  tile[threadIdx.x] = 1;
  out[64 * blockIdx.x + threadIdx.x] = tile[count - 1 - threadIdx.x];  // <- after some have returned
}

extern "C" __global__ void unrolled_body(int *out) {
  __shared__ int tile[64];
  int sum = 0;
  tile[threadIdx.x] = 1;
  for (int step = 0; step < 4; ++step)  // <- loses its loop
    sum += tile[16 * step];
  out[64 * blockIdx.x + threadIdx.x] = sum;
}

extern "C" __global__ void half_warp(int *out) {
  __shared__ int tile[16];
  if (threadIdx.x < 16) {
    tile[threadIdx.x] = 1;
    out[16 * blockIdx.x + threadIdx.x] = tile[15 - threadIdx.x];  // <- reads within half a warp
  }
  __syncthreads();
}

extern "C" __global__ void tree(int *out) {
  __shared__ int sums[256];
  sums[threadIdx.x] = 1;
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x == 0) out[blockIdx.x] = sums[0];
}

extern "C" __global__ void gather(const int *offsets, int *out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 1;
  __syncthreads();
  out[64 * blockIdx.x + threadIdx.x] = tile[(threadIdx.x + offsets[threadIdx.x]) % 64];
}

extern "C" __global__ void rows(int *out) {
  __shared__ int tile[2][64];
  tile[threadIdx.y][threadIdx.x] = 1;
  __syncthreads();
  out[(2 * blockIdx.x + threadIdx.y) * 64 + threadIdx.x] = tile[(threadIdx.y + 1) % blockDim.y][threadIdx.x];
}

extern "C" __global__ void predicated(const int *in, int *out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 1;
  __syncthreads();
  out[64 * blockIdx.x + threadIdx.x] = in[threadIdx.x] > 1000 ? tile[63 - threadIdx.x] : 0;
}

extern "C" __global__ void seqlock(int *version, int *data, int *out) {
  if (threadIdx.x != 0 || blockIdx.x > 1) return;
  if (blockIdx.x == 0) {
    Flag(*data).store(1, cuda::memory_order_relaxed);
    Flag(*version).store(2, cuda::memory_order_release);
  } else {
    int seen = Flag(*version).load(cuda::memory_order_acquire);
    out[seen] = Flag(*data).load(cuda::memory_order_relaxed);
  }
}

extern "C" __global__ void long_statement(int *out) {
  __shared__ int tile[128];
  int t = threadIdx.x;
  tile[t] = t;
  __syncthreads();
  tile[t] = 2 * tile[t] +  // <- goes on below
            tile[(t + 1) % blockDim.x] +
            tile[(t + 2) % blockDim.x];
  out[blockIdx.x * blockDim.x + t] = tile[t];
}

extern "C" __global__ void one_line_loop(int *out) {
  __shared__ int sums[128];
  int t = threadIdx.x;
  sums[t] = t;
  __syncthreads();
  for (int half = 16; half; half /= 2)
    if (t % 32 < half) sums[t] += sums[t + half];  // <- is all of its loop
  if (t == 0) out[blockIdx.x] = sums[0];
}

extern "C" __global__ void hoisted(int *out) {
  __shared__ int left;
  if (threadIdx.x == 0) left = 3;
  __syncthreads();
  if (threadIdx.x == 0) --left;  // <- counts down
  out[blockIdx.x * blockDim.x + threadIdx.x] = left;
}

extern "C" __global__ void unused_read(const int *in, int *out) {
  __shared__ int tile[128];
  int t = threadIdx.x;
  tile[t] = in[t];
  __syncthreads();
  int old = tile[t ^ 32];
  __syncthreads();
  tile[t] = 7;
  __syncthreads();
  out[blockIdx.x * blockDim.x + t] = in[t] > 1000 ? old : tile[t ^ 32];
}

__device__ int neighbours(const int *tile, int t) { return tile[(t + 1) % blockDim.x] + tile[(t + 2) % blockDim.x]; }

extern "C" __global__ void through_a_call(int *out) {
  __shared__ int tile[128];
  int t = threadIdx.x;
  tile[t] = t;
  __syncthreads();
  tile[t] = neighbours(tile, t);  // <- reads in a call
  out[blockIdx.x * blockDim.x + t] = tile[t];
}

extern "C" __global__ void merged_stores(int *out) {
  __shared__ int tile[128];
  int t = threadIdx.x;
  tile[t] = t * 7 % 13;
  __syncthreads();
  int own = tile[t], other = tile[t ^ 32];
  if (t & 32)  // <- stores in both arms
    tile[t] = min(own, other);
  else
    tile[t] = max(own, other);
  __syncthreads();
  out[blockIdx.x * blockDim.x + t] = tile[t ^ 1];
}
