// Runs a litmus test on the GPU and prints a histogram of its outcomes. Written by `scopewise run --emit`.
//   Build: nvcc -O2 FILE.cu -o reproducer     (CUDA 12.8 or newer)
//   Run:   ./reproducer [SECONDS [the device for each GPU of the test]...]
// Exits with 1 if an outcome showed that the model forbids, and with 2 on an error. The model takes system-scope
// atomics to be atomic, which in mapped or peer memory depends on the machine.
//
// In a round, every instance of the test runs once on locations of its own; look for the labels P0, P1... in the PTX.
// Then a second kernel counts the outcomes in a hash table and resets the locations.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

using Word = uint32_t;
using Outcome = std::vector<int>;
using Clock = std::chrono::steady_clock;
enum { MAPPED = -1, MANAGED = -2 };

struct Buffer { int gpu; size_t bytes; };
struct Grid { int gpu; const char *kernel; Word blocks, threads; };
struct Layout {
  std::vector<Word> words;  // The kernels' parameters after the buffers and the seed. The first turns counting on.
  std::vector<Grid> grids;
  Word tally_blocks, crews, chunks, even, odd, meet, late, lag, jitter, spins;
};
struct Instance {
  const Layout &layout;
  Word seed, chunk, lane;
  Word *locate(int location, Word multiplier) const;
  Word &result(int row) const;
};
struct CpuThread { int number, party; void (*run)(const Instance &); };

// DEFINITIONS

#define CUDA(call) do { \
  if (cudaError_t e = (call)) { std::fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(e)); std::exit(2); } \
} while (0)

std::vector<Word *> buffers;
std::vector<int> devices;
std::vector<cudaStream_t> streams;

Word *Instance::locate(int location, Word multiplier) const {
  Word rotation = uint64_t(seed * multiplier) * layout.chunks >> 32;
  Word slot = (chunk + rotation) % layout.chunks * WIDTH + lane;
  return buffers[location] + slot * (location % 2 ? layout.odd : layout.even);
}

Word &Instance::result(int row) const { return buffers[RESULTS][row * ROW + chunk * WIDTH + lane]; }

double since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

// Meets the warps that run the same instances, with relaxed accesses, and plays its part in each.
void run_cpu_thread(CpuThread thread, const Layout &layout, Word seed) {
  std::minstd_rand random(seed + thread.number);
  bool patient = true;
  for (Word chunk = 0; chunk < layout.chunks; chunk++) {
    Word iteration = chunk / layout.crews, *flags = buffers[CONTROL] + (chunk % layout.crews + 1) * CONTROL_WORDS;
    if (iteration % layout.meet == 0) {
      __atomic_store_n(flags + thread.party, iteration + 1, __ATOMIC_RELAXED);
      auto start = Clock::now();
      for (Word party = 0; party < PARTIES; party++)
        while (patient && __atomic_load_n(flags + party, __ATOMIC_RELAXED) <= iteration) patient = since(start) < 0.005;
    }
    Word cycles = (layout.late >> thread.number & 1) * layout.lag + random() % (layout.jitter + 1);
    for (auto start = Clock::now(); since(start) < cycles * 0.5e-9;) {}
    for (Word lane = 0; lane < WIDTH; lane++) thread.run({layout, seed, chunk, lane});
  }
}

void launch(cudaLibrary_t library, Grid grid, const Layout &layout, Word seed, bool counting) {
  std::vector<Word> words = layout.words;
  words[0] = counting;
  std::vector<void *> arguments;
  for (Word *&buffer : buffers) arguments.push_back(&buffer);
  arguments.push_back(&seed);
  for (Word &word : words) arguments.push_back(&word);
  cudaKernel_t kernel;
  CUDA(cudaSetDevice(devices[grid.gpu]));
  CUDA(cudaLibraryGetKernel(&kernel, library, grid.kernel));
  CUDA(cudaLaunchKernel((const void *)kernel, grid.blocks, grid.threads, arguments.data(), 0, streams[grid.gpu]));
}

void wait() {
  for (cudaStream_t stream : streams) CUDA(cudaStreamSynchronize(stream));
}

void allocate() {
  for (int device : devices) {
    CUDA(cudaSetDevice(device));
    CUDA(cudaStreamCreateWithFlags(&streams.emplace_back(), cudaStreamNonBlocking));
    // A pair that needs peer access and lacks it fails in the first round.
    for (int peer : devices) cudaDeviceEnablePeerAccess(peer, 0), cudaGetLastError();
  }
  for (Buffer buffer : BUFFERS) {
    Word **pointer = &buffers.emplace_back();
    CUDA(cudaSetDevice(devices[std::max(buffer.gpu, 0)]));
    if (buffer.gpu == MAPPED) CUDA(cudaHostAlloc(pointer, buffer.bytes, cudaHostAllocMapped | cudaHostAllocPortable));
    else if (buffer.gpu == MANAGED) CUDA(cudaMallocManaged(pointer, buffer.bytes));
    else CUDA(cudaMalloc(pointer, buffer.bytes));
  }
  CUDA(cudaSetDevice(devices[0]));
  CUDA(cudaMemsetAsync(buffers[TABLE], 0, BUFFERS[TABLE].bytes, streams[0]));
}

// Prints the histogram, and returns whether it has an outcome that the model forbids.
bool report() {
  std::vector<uint64_t> counts(UNRECORDED + 1);
  std::vector<int> values(SLOTS * COLUMNS.size());
  CUDA(cudaMemcpy(counts.data(), (char *)buffers[TABLE] + COUNTS_AT, 8 * counts.size(), cudaMemcpyDefault));
  CUDA(cudaMemcpy(values.data(), (char *)buffers[TABLE] + VALUES_AT, 4 * values.size(), cudaMemcpyDefault));
  std::map<Outcome, unsigned long long> histogram;
  for (const Outcome &outcome : ALLOWED) histogram[outcome] = 0;
  for (Word slot = 0; slot < SLOTS; slot++) {
    auto first = values.begin() + slot * COLUMNS.size();
    if (counts[slot]) histogram[Outcome(first, first + COLUMNS.size())] += counts[slot];
  }
  bool failed = false;
  for (auto &[outcome, count] : histogram) {
    bool forbidden = JUDGED && std::find(ALLOWED.begin(), ALLOWED.end(), outcome) == ALLOWED.end();
    failed |= forbidden;
    std::printf("%15llu ", count);
    for (size_t i = 0; i < outcome.size(); i++) std::printf(" %s=%d", COLUMNS[i].c_str(), outcome[i]);
    std::puts(forbidden ? "  FORBIDDEN by the model" : JUDGED ? "  allowed" : "");
  }
  if (counts[UNFINISHED]) std::printf("%15llu  gave up a loop\n", (unsigned long long)counts[UNFINISHED]);
  if (counts[UNRECORDED]) std::printf("%15llu  did not fit in the table\n", (unsigned long long)counts[UNRECORDED]);
  return failed;
}

int main(int argc, char **argv) {
  double seconds = argc > 1 ? std::atof(argv[1]) : 1;
  for (int gpu = 0; gpu < GPUS; gpu++) devices.push_back(gpu + 2 < argc ? std::atoi(argv[gpu + 2]) : gpu);
  allocate();
  cudaDeviceProp properties;
  CUDA(cudaGetDeviceProperties(&properties, devices[0]));
  std::printf("%s\n%s, hostNativeAtomicSupported = %d\n", TEST, properties.name, properties.hostNativeAtomicSupported);
  cudaLibrary_t library;
  CUDA(cudaLibraryLoadData(&library, PTX, nullptr, nullptr, 0, nullptr, nullptr, 0));

  std::mt19937 seeds(SEED);
  auto start = Clock::now();
  do {
    for (const Layout &layout : LAYOUTS) {
      Grid tally = {0, TALLY_KERNEL, layout.tally_blocks, TALLY_THREADS};
      launch(library, tally, layout, 0, false);
      for (int round = 0; round < 16; round++) {
        Word seed = seeds();
        // On one GPU the stream orders everything. Otherwise the host does, by waiting before and after.
        if (SPANS_DEVICES) wait();
        for (Grid grid : layout.grids) launch(library, grid, layout, seed, true);
        std::vector<std::thread> threads;
        for (CpuThread thread : CPU_THREADS) threads.emplace_back(run_cpu_thread, thread, layout, seed);
        for (std::thread &thread : threads) thread.join();
        if (SPANS_DEVICES) wait();
        launch(library, tally, layout, seed, true);
      }
      wait();
    }
  } while (since(start) < seconds);
  return report();
}
