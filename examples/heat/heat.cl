#include <syclone/item.h>
#include <syclone/view.h>

// With no fused multiply-add, every device rounds as the host does.
#pragma OPENCL FP_CONTRACT OFF

// One step in time. A cell at an edge stands in for its missing neighbour, so no heat leaves.
kernel void diffuse(float rate, SYCLONE_VIEW(const float, now), SYCLONE_VIEW(float, next)) {
  size_t i = syclone_global_id(0), j = syclone_global_id(1);
  size_t up = i - (i > 0), down = i + (i + 1 < syclone_view_size(now, 0));
  size_t left = j - (j > 0), right = j + (j + 1 < syclone_view_size(now, 1));
  float here = syclone_at2(now, i, j);
  float around =
      syclone_at2(now, up, j) + syclone_at2(now, down, j) + syclone_at2(now, i, left) + syclone_at2(now, i, right);
  syclone_at2(next, i, j) = here + rate * (around - 4 * here);
}
