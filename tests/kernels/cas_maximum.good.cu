// grid=3 block=1 expect=ok
// A plain read only guesses for the compare-and-swap, which validates it.
extern "C" __global__ void maximum(const float *in, float *best) {
  int *word = reinterpret_cast<int *>(best);
  float mine = in[blockIdx.x] + blockIdx.x;
  int seen = *word, assumed;
  do {
    assumed = seen;
    seen = atomicCAS(word, assumed, __float_as_int(fmaxf(mine, __int_as_float(assumed))));
  } while (seen != assumed);
}
