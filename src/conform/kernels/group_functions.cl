#include <syclone/group.h>

#define ITEM (syclone_group_linear_id() * syclone_local_linear_range() + syclone_local_linear_id())

#ifdef T
// A kernel's calls share the scratch memory, with no barrier of its own. PoCL takes far longer over one kernel with
// all these barriers than over three.
#define PARAMETERS global T *out, const global T *in, local T *scratch, uint source
#define RESULT(index) out[7 * ITEM + index]

kernel void sums(PARAMETERS) {
  RESULT(0) = syclone_group_reduce(syclone_plus, in[ITEM], scratch);
  RESULT(1) = syclone_group_inclusive_scan(syclone_plus, in[ITEM], scratch);
}

kernel void extremes(PARAMETERS) {
  RESULT(2) = syclone_group_exclusive_scan(syclone_maximum, in[ITEM], 2, scratch);
  RESULT(3) = syclone_group_reduce(syclone_minimum, in[ITEM], scratch);
}

kernel void votes(PARAMETERS) {
  local int flag;
  RESULT(4) = syclone_group_broadcast(in[ITEM], source, scratch);
  RESULT(5) = syclone_group_any(in[ITEM] == 0, &flag);
  RESULT(6) = syclone_group_all(in[ITEM] == 0, &flag);
}
#else
// Appends decimal digits: x holds a number, and y the power of ten above it.
#define append(a, b) (uint2)(a.x * b.y + b.x, a.y * b.y)

kernel void in_order(global uint2 *out, local uint2 *scratch) {
  uint2 digit = (uint2)(syclone_local_linear_id() + 1, 10);
  out[2 * ITEM] = syclone_group_inclusive_scan(append, digit, scratch);
  out[2 * ITEM + 1] = syclone_group_exclusive_scan(append, digit, (uint2)(9, 10), scratch);
}

kernel void parity(global uchar *out) {
  local int flag;
  bool odd = get_group_id(0) % 2, any = syclone_group_any(odd, &flag), all = syclone_group_all(odd, &flag);
  out[get_global_id(0)] = any + all;
}
#endif
