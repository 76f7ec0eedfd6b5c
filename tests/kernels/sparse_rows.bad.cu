// block=32 expect=race
// The transposed product adds into elements that rows share.
extern "C" __global__ void spmv(const int *rows, const int *columns, const float *values, const float *x, float *y) {
  int row = threadIdx.x;
  for (int at = rows[row]; at < rows[row + 1]; at++) y[columns[at] / 2] += values[at] * x[row];
}
