#include <syclone/simd.h>

typedef simd(float, 16) lanes;

kernel void with_library(global const float *in, global float *out) {
  size_t at = get_global_id(0) * 16;
  simd_store(out + at, simd_add(simd_load(lanes, in + at + 1), simd_load(lanes, in + at)));
}

kernel void with_vload(global const float *in, global float *out) {
  size_t at = get_global_id(0) * 16;
  vstore16(vload16(0, in + at + 1) + vload16(0, in + at), 0, out + at);
}

kernel void total(global const uint *x, local uint *sum) { *sum += x[get_global_id(0)]; }

kernel void bump(global uint *a) { *a += 1; }

kernel void spin(global uint *a, uint steps) {
  uint x = *a;
  for (uint step = 0; step < steps; step++) x = x * 1664525u + (x >> 7);
  *a = x;
}
