// block=32 expect=ok
// Row offsets steer the loop and column indices the addresses; each thread writes its own row.
extern "C" __global__ void spmv(const int *rows, const int *columns, const float *values, const float *x, float *y) {
  int row = threadIdx.x;
  float sum = 0;
  for (int at = rows[row]; at < rows[row + 1]; at++) sum += values[at] * x[columns[at]];
  y[row] = sum;
}
