#include <syclone/simd.h>

typedef simd(T, N) V;
typedef simd(uchar, N) bytes;
typedef simd(int, N) ints;
typedef simd(float, N) floats;

// Each operation gets a row of 2 * N elements at `to`.
#define OPERATION(...) \
  { __VA_ARGS__; }     \
  to += 2 * N;

// Each item has operands of its own, and is alone in its group.
#define KERNEL(name, operations)                                                                           \
  kernel void name(global T *out, const global T *all_a, constant T *all_b, const global int *all_indices, \
                   const global ulong *masks, uint rows) {                                                 \
    local T tile[2 * N] __attribute__((aligned(simd_alignment(V))));                                       \
    size_t item = get_global_id(0);                                                                        \
    global T *to = out + item * rows * 2 * N;                                                              \
    const global T *from = all_a + item * N;                                                               \
    constant T *fixed = all_b + item * N;                                                                  \
    V a = simd_load(V, from), b = simd_load(V, fixed);                                                     \
    ints indices = simd_load(ints, all_indices + item * N);                                                \
    simd_mask mask = masks[item];                                                                          \
    int count = (int)item - 1;                                                                             \
    operations                                                                                             \
  }
