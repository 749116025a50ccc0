#include <syclone/group.h>

#define ITEM (syclone_group_linear_id() * syclone_local_linear_range() + syclone_local_linear_id())

// All calls share the scratch memory, with no barrier of the kernel's own.
kernel void collectives(global T *out, const global T *in, local T *scratch, uint source) {
  local int flag;
  T x = in[ITEM];
  out += 7 * ITEM;
  out[0] = syclone_group_broadcast(x, source, scratch);
  out[1] = syclone_group_reduce(syclone_plus, x, scratch);
  out[2] = syclone_group_reduce(syclone_minimum, x, scratch);
  out[3] = syclone_group_inclusive_scan(syclone_plus, x, scratch);
  out[4] = syclone_group_exclusive_scan(syclone_maximum, x, 2, scratch);
  out[5] = syclone_group_any(x == 0, &flag);
  out[6] = syclone_group_all(x == 0, &flag);
}

// Appends decimal digits: x holds a number, and y the power of ten above it.
#define append(a, b) (uint2)(a.x * b.y + b.x, a.y * b.y)

kernel void in_order(global uint2 *out, local uint2 *scratch) {
  uint2 digit = (uint2)(syclone_local_linear_id() + 1, 10);
  out[2 * ITEM] = syclone_group_inclusive_scan(append, digit, scratch);
  out[2 * ITEM + 1] = syclone_group_exclusive_scan(append, digit, (uint2)(9, 10), scratch);
}
