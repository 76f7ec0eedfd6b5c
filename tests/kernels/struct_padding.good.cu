// block=64 expect=ok
// A struct is copied whole, with the padding between its fields.
struct alignas(16) Particle {
  char kind;
  int cell;
  short charge;
};

extern "C" __global__ void reverse(const int *cells, Particle *out, int *charges) {
  __shared__ Particle staged[64];
  Particle &mine = staged[threadIdx.x];
  mine.kind = 1;
  mine.cell = cells[threadIdx.x];
  mine.charge = threadIdx.x;
  __syncthreads();
  *reinterpret_cast<int4 *>(&out[threadIdx.x]) = *reinterpret_cast<int4 *>(&staged[63 - threadIdx.x]);
  charges[threadIdx.x] = 2 * staged[63 - threadIdx.x].charge;
}
