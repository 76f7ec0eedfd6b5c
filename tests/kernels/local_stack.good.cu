// block=32 expect=ok
// A local array is filled in part, and only that part is read.
extern "C" __global__ void digits(const unsigned *in, int *out) {
  int stack[12], depth = 0;
  for (unsigned rest = in[threadIdx.x] + threadIdx.x; rest != 0; rest /= 10) stack[depth++] = rest % 10;
  int reversed = 0;
  for (int at = 0; at < depth; at++) reversed = 10 * reversed + stack[at];
  out[threadIdx.x] = reversed;
}
