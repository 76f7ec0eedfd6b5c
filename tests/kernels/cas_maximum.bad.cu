// grid=3 block=1 expect=race
// The guess is written back without being validated.
extern "C" __global__ void maximum(const float *in, float *best) {
  int *word = reinterpret_cast<int *>(best);
  float mine = in[blockIdx.x] + blockIdx.x;
  int seen = *word;
  atomicExch(word, __float_as_int(fmaxf(mine, __int_as_float(seen))));
}
