#include <syclone/simd.h>

// The host defines the type T and the width N.
typedef simd(T, N) lanes;

kernel void add_index(global T *data) {
  size_t at = get_global_id(0) * N;
  simd_store(data + at, simd_add(simd_load(lanes, data + at), simd_iota(lanes, at, 1)));
}
