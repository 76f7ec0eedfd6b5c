// grid=1 block=8 expect=race|assertion
// Composite does not wait for InitHistogram, so a bin may be cleared after another thread has counted into it.
#include <cassert>
#include <cub/block/block_histogram.cuh>

constexpr int THREADS = 8, BINS = 4;

extern "C" __global__ void count_digits(unsigned *out) {
  using Histogram = cub::BlockHistogram<unsigned char, THREADS, 1, BINS, cub::BLOCK_HISTO_ATOMIC>;
  __shared__ Histogram::TempStorage storage;
  __shared__ unsigned bins[BINS];

  unsigned char samples[1] = {static_cast<unsigned char>((threadIdx.x + 1) % BINS)};
  Histogram histogram(storage);
  histogram.InitHistogram(bins);
  histogram.Composite(samples, bins);
  __syncthreads();
  if (threadIdx.x < BINS) {
    assert(bins[threadIdx.x] == THREADS / BINS);
    out[threadIdx.x] = bins[threadIdx.x];
  }
}
