// The floor's sum of floats, in the shape that suits each kind of device.
// A first pass leaves one partial sum per group, and the same kernel, as one group, adds those up.

#define GROUP 256

// For a GPU, in groups of GROUP: neighbouring items read neighbouring vectors, then add up in a tree.
kernel void sum_strided(global float *sums, global const float4 *values, ulong length) {
  local float tree[GROUP];
  size_t item = get_local_id(0);
  float4 sum = 0;
  for (size_t i = get_global_id(0); i < length / 4; i += get_global_size(0)) sum += values[i];
  tree[item] = dot(sum, (float4)1);
  for (size_t active = GROUP / 2; active > 0; active /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < active) tree[item] += tree[item + active];
  }
  if (item == 0) sums[get_group_id(0)] = tree[0];
}

// For a CPU, in groups of one: each item reads a run of its own, a cache line at a time.
kernel void sum_contiguous(global float *sums, global const float16 *values, ulong length) {
  size_t run = length / 16 / get_global_size(0);
  global const float16 *mine = values + get_global_id(0) * run;
  float16 sum = 0;
  for (size_t i = 0; i < run; i++) sum += mine[i];
  sums[get_global_id(0)] = dot(sum.s0123 + sum.s4567 + sum.s89ab + sum.scdef, (float4)1);
}
