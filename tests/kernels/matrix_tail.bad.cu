// args: --block 32 --arg buf --arg buf --arg buf --arg 8 expect=undefined
// Those rows are stored too.
extern "C" __global__ void product(const unsigned *a, const unsigned *b, float2 *c, int rows) {
  __shared__ unsigned tile[16][4];
  int row = threadIdx.x / 4, column = threadIdx.x % 4;
  for (int at = row; at < rows; at += 8) tile[at][column] = a[at * 4 + column];
  __syncwarp();
  float2 upper = {0, 0}, lower = {0, 0};
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+f"(upper.x), "+f"(upper.y), "+f"(lower.x), "+f"(lower.y)
               : "r"(tile[row][column]), "r"(tile[row + 8][column]), "r"(b[threadIdx.x]));
  if (row < rows) c[row * 4 + column] = upper;
  c[(row + 8) * 4 + column] = lower;
}
