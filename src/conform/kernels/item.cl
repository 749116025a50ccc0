#include <syclone/item.h>

#define AXES(f) *out++ = f(0), *out++ = f(1), *out++ = f(2)

// The place of an item, by OpenCL's own functions alone.
#define PLACE ((get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0))

#define DESCRIBE(level)                                                                              \
  AXES(syclone_##level##_id), *out++ = syclone_##level##_linear_id(), AXES(syclone_##level##_range), \
  *out++ = syclone_##level##_linear_range()

kernel void describe(global uint *out) {
  out += 24 * PLACE;
  DESCRIBE(global), DESCRIBE(local), DESCRIBE(group);
}

kernel void opencl_ids(global uint *out) {
  out += 4 * PLACE;
  AXES(get_global_id), *out = get_work_dim();
}

kernel void count(global uint *out) { out[PLACE] += 1; }

kernel void count_up_to(global uint *out, uint rows, uint columns) {
  size_t row = syclone_global_id(0), column = syclone_global_id(1);
  if (row < rows && column < columns) out[row * columns + column] += 1;
}

__attribute__((reqd_work_group_size(4, 2, 1))) kernel void required(global uint *out) {
  out[PLACE] = 10 * syclone_local_range(0) + syclone_local_range(1);
}
