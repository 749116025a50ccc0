// The kernels of the host's categories. Most are single tasks, since some drivers compile a kernel again for
// each size of work-group.
#include <syclone/view.h>

// Pasted names would make the runtime ask for the widest alignment, and so copy what it could use in place.
#define INVERT(T, by_pointer, by_view)                                                                \
  kernel void by_pointer(global T *data, uint count) {                                                \
    for (uint i = 0; i < count; i++) data[i] = ~data[i];                                              \
  }                                                                                                   \
  kernel void by_view(SYCLONE_VIEW(T, data), uint dimensions) {                                       \
    size_t width = syclone_view_size(data, dimensions - 1);                                           \
    size_t height = dimensions == 3 ? syclone_view_size(data, 1) : 1;                                 \
    for (size_t i = 0; i < syclone_view_count(data); i++) {                                           \
      size_t row = i / width, column = i % width;                                                     \
      global T *element = dimensions == 1   ? &syclone_at(data, i)                                    \
                          : dimensions == 2 ? &syclone_at2(data, row, column)                         \
                                            : &syclone_at3(data, row / height, row % height, column); \
      *element = ~*element;                                                                           \
    }                                                                                                 \
  }
INVERT(uchar, invert_uchar, invert_view_uchar)
INVERT(short, invert_short, invert_view_short)
INVERT(uint, invert_uint, invert_view_uint)
INVERT(ulong, invert_ulong, invert_view_ulong)

// The digits of the result tell which launches ran, and in which order.
kernel void append(global uint *number, uint digit) { *number = *number * 10 + digit; }

kernel void add_one(global const uint *from, global uint *to, uint count) {
  for (uint i = 0; i < count; i++) to[i] = from[i] + 1;
}

kernel void describe(SYCLONE_VIEW(const uint, data), uint dimensions, global ulong *out) {
  for (uint axis = 0; axis < dimensions; axis++) {
    out[axis] = syclone_view_size(data, axis);
    out[dimensions + axis] = syclone_view_offset(data, axis);
  }
}

// No wrapper may call a kernel that has a `local` variable.
kernel void reverse_eight(global uint *data) {
  local uint tile[8];
  tile[get_local_id(0)] = data[get_local_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  data[get_local_id(0)] = tile[7 - get_local_id(0)];
}

kernel void own_address(global ulong *data) { *data = (ulong)data; }

typedef struct Link {
  global struct Link *next;
  ulong value;
} Link;

kernel void running_sums(global Link *link) {
  for (ulong sum = 0; link; link = link->next) link->value = sum += link->value;
}

kernel void look_up(constant uint *table, global uint *out, SYCLONE_VIEW(uint, blocks)) {
  size_t z = get_global_id(2), y = get_global_id(1), x = get_global_id(0);
  out[(z * get_global_size(1) + y) * get_global_size(0) + x] = table[get_local_id(0)];
  syclone_at3(blocks, z, y, x) = get_group_id(2) * 100 + get_group_id(1) * 10 + get_group_id(0);
}

__attribute__((reqd_work_group_size(4, 2, 1))) kernel void group_size(global uint *out, local uint *spare) {
  if (get_global_id(0) + get_global_id(1) == 0) *out = get_local_size(0) * 10 + get_local_size(1);
}
