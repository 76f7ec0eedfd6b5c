// nvcc -arch=sm_90 -ptx idioms.cu
#include <cstdint>
#define KERNEL extern "C" __global__ void

// Every parameter of these is a pointer. `a[0]` is zero, which the compiler cannot know.
KERNEL pointer_aligned(int* a, int* b) { if ((uintptr_t)a % 16 == 0) *b = 1; a[1] = 2; }
KERNEL pointer_both_aligned(int* a, int* b) { if ((((uintptr_t)a | (uintptr_t)b) & 15) == 0) *b = 1; a[1] = 2; }
KERNEL pointer_misalignment(int* a, int* b) { if ((uintptr_t)a / sizeof(int) % 4 == b[1]) *b = 1; a[1] = 2; }
KERNEL pointer_head(char* a, int* b) { b[(16 - (uintptr_t)a % 16) % 16] = 1; a[1] = 2; }
KERNEL pointer_signed_remainder(int* a, int* b) { b[(intptr_t)a % 16] = 1; a[1] = 2; }
KERNEL pointer_rounded_up(char* a) { *(char*)(((uintptr_t)a + 127) / 128 * 128) = 1; }
KERNEL pointer_byte_atomic(char* a) { atomicOr((unsigned*)((uintptr_t)a & ~3ull), 1u << ((uintptr_t)a & 3) * 8); }
KERNEL pointer_optional(int* a) { if (a) *a = 1; }
KERNEL pointer_until_end(int* a) { for (int *p = a, *end = a + a[0] + 9; p != end; ++p) *p += 1; }
KERNEL pointer_below_end(int* a) { for (int *p = a, *end = a + a[0] + 9; p < end; ++p) *p += 1; }
KERNEL pointer_backwards(int* a) { for (int* p = a + a[0] + 9; p > a;) *--p += 1; }
KERNEL pointer_distance(int* a) {
  int* end = a + 9;
  asm("" : "+l"(end));
  for (int i = 0; i < end - a; i++) a[i] += 1;
}

// The last parameter of these is a number.
KERNEL number_bound(int* a, size_t n) { if (threadIdx.x < n) a[threadIdx.x] = 1; }
KERNEL number_half(int* a, size_t n) { if (threadIdx.x < n / 2) a[threadIdx.x] = 1; }
KERNEL number_narrowed(int* a, size_t n) { if (threadIdx.x < (int)n) a[threadIdx.x] = 1; }
KERNEL number_loop(int* a, size_t n) { for (size_t i = 0; i < n; i++) a[i] += 1; }
KERNEL number_countdown(int* a, size_t n) { _Pragma("unroll 1") while (n--) *a++ += 1; }
KERNEL number_index(int* a, size_t n) { a[n] = 1; }
KERNEL number_shared_index(int* a, size_t n) { __shared__ volatile int cells[8]; cells[n] = 1; }
__device__ int table[8];
KERNEL number_variable_index(int* a, size_t n) { table[n] = 1; }
// These could be tests of a pointer, but the parameter never becomes an address.
KERNEL number_odd(int* a, size_t n) { if (n & 1) *a = 1; }
KERNEL number_nonzero(int* a, size_t n) { if (n) *a = n; }
