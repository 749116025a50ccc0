// The kernels of the speed workloads. The Rust benchmark and the bare OpenCL peer both build this file.

kernel void bump(global uint *a) { a[get_global_id(0)] += 1; }

kernel void sum3(global uint *out, global const uint *a, global const uint *b, global const uint *c) {
  size_t i = get_global_id(0);
  out[i] = a[i] + b[i] + c[i];
}

// Long for a single item: each step needs the last, and the shift leaves the loop no closed form.
kernel void spin(global uint *a) {
  size_t i = get_global_id(0);
  uint x = a[i];
  for (int step = 0; step < 100000; step++) x = x * 1664525u + (x >> 7);
  a[i] = x;
}

kernel void triad(global float *a, global const float *b, global const float *c) {
  size_t i = get_global_id(0);
  a[i] = b[i] + 3.0f * c[i];
}

// STREAM's four kernels. One round of them, in this order, multiplies `a` by 0.96.

kernel void stream_copy(global const float *a, global float *c) {
  size_t i = get_global_id(0);
  c[i] = a[i];
}

kernel void stream_mul(global float *b, global const float *c) {
  size_t i = get_global_id(0);
  b[i] = 0.4f * c[i];
}

kernel void stream_add(global const float *a, global const float *b, global float *c) {
  size_t i = get_global_id(0);
  c[i] = a[i] + b[i];
}

kernel void stream_triad(global float *a, global const float *b, global const float *c) {
  size_t i = get_global_id(0);
  a[i] = b[i] + 0.4f * c[i];
}
