// grid=1 block=3 expect=race|assertion
// The completion function runs inside the last arrival, and reads votes that are cast only after arriving.
#include <cassert>
#include <cuda/barrier>
#include <new>

constexpr int THREADS = 3;

struct Tally {
  const int *votes;
  int *total;
  __device__ void operator()() const noexcept { *total = votes[0] + votes[1] + votes[2]; }
};
using Barrier = cuda::barrier<cuda::thread_scope_block, Tally>;

extern "C" __global__ void elect() {
  __shared__ int votes[THREADS], total;
  alignas(Barrier) __shared__ char storage[sizeof(Barrier)];
  Barrier &barrier = *reinterpret_cast<Barrier *>(storage);
  votes[threadIdx.x] = 0;
  if (threadIdx.x == 0) new (storage) Barrier(THREADS, Tally{votes, &total});
  __syncthreads();

  auto token = barrier.arrive();
  votes[threadIdx.x] = threadIdx.x + 1;
  barrier.wait(std::move(token));
  assert(total == 6);
}
