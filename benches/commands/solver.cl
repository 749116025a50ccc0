// What bare OpenCL adds to the conjugate-gradient example's kernels, which come before this file: a sum over
// each group in the launch itself, and a second launch where there are several groups.

static void sum_group(local float *slots, global float *sums) {
  size_t item = get_local_id(0);
  for (size_t active = get_local_size(0) / 2; active > 0; active /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < active) slots[item] += slots[item + active];
  }
  if (item == 0) sums[get_group_id(0)] = slots[0];
}

kernel void bare_multiply(global const uint *starts, global const uint *columns, global const float *values,
                          global const float *p, global float *q, global const float *rr, global float *old_rr,
                          global float *sums, local float *slots) {
  slots[get_local_id(0)] = 0;
  multiply(starts, columns, values, p, q, rr, old_rr, slots + get_local_id(0));
  sum_group(slots, sums);
}

kernel void bare_advance(global const float *old_rr, global const float *pq, global const float *p,
                         global const float *q, global float *x, global float *r, global float *sums,
                         local float *slots) {
  slots[get_local_id(0)] = 0;
  advance(old_rr, pq, p, q, x, r, slots + get_local_id(0));
  sum_group(slots, sums);
}

kernel void bare_sum(global const float *parts, uint count, global float *sum, local float *slots) {
  float own = 0;
  for (size_t i = get_local_id(0); i < count; i += get_local_size(0)) own += parts[i];
  slots[get_local_id(0)] = own;
  sum_group(slots, sum);
}
