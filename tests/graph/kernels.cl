// Each item touches its own elements.
kernel void blend(global const uint* a, global const uint* b, global uint* out, uint step) {
  size_t i = get_global_id(0);
  out[i] = 3 * a[i] + b[i] + step;
}

// Each item reads its neighbour's.
kernel void turn(global const uint* in, global uint* out, uint n) {
  size_t i = get_global_id(0);
  out[i] = in[(i + 1) % n];
}

// The order of its launches shows in the result.
kernel void mix_in(global uint* x, uint step) {
  size_t i = get_global_id(0);
  x[i] = 31 * x[i] + step;
}

kernel void stride(global uint* x, uint n) {
  for (size_t i = get_global_id(0); i < n; i += get_global_size(0)) x[i] += get_global_size(0);
}

kernel void mirror(global uint* x, local uint* tile) {
  size_t i = get_local_id(0), last = get_local_size(0) - 1;
  tile[i] = x[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  x[get_global_id(0)] = 2 * tile[last - i] + i;
}

kernel void with_tile(global uint* x) {
  local uint tile[1];
  tile[0] = *x;
  barrier(CLK_LOCAL_MEM_FENCE);
  *x = tile[0] + 1;
}

kernel void total(global const uint* x, local uint* sum) { *sum += x[get_global_id(0)]; }

kernel void count_3d(global uint* x, uint rows, uint columns) {
  x[(get_global_id(2) * rows + get_global_id(1)) * columns + get_global_id(0)] += 1;
}
