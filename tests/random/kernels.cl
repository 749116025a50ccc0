#include <syclone/view.h>

#define EACH_ELEMENT(view)                                                                   \
  for (size_t i = get_global_id(0); i < syclone_view_size(view, 0); i += get_global_size(0)) \
    for (size_t j = 0; j < syclone_view_size(view, 1); j++)

kernel void mix_tile(SYCLONE_VIEW(const uint, from), SYCLONE_VIEW(uint, to), uint salt) {
  EACH_ELEMENT(to) syclone_at2(to, i, j) = syclone_at2(to, i, j) * 3 + syclone_at2(from, i, j) + salt;
}

kernel void set_tile(SYCLONE_VIEW(const uint, from), SYCLONE_VIEW(uint, to), uint salt) {
  EACH_ELEMENT(to) syclone_at2(to, i, j) = syclone_at2(from, i, j) + salt;
}

// Plain pointers: at an odd offset it is called through a wrapper.
kernel void mix_row(global const uint *from, global uint *to, uint salt) {
  size_t i = get_global_id(0);
  to[i] = to[i] * 3 + from[i] + salt;
}

// Its local variable rules a wrapper out: at an odd offset it works on a staged copy.
kernel void mix_row_staged(global const uint *from, global uint *to, uint salt) {
  local uint sum;
  size_t i = get_global_id(0);
  sum = from[i] + salt;
  barrier(CLK_LOCAL_MEM_FENCE);
  to[i] = to[i] * 3 + sum;
}
