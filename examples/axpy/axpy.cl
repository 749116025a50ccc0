#include <syclone/view.h>

// A grid-stride loop: any number of items covers any length.
kernel void axpy(double a, SYCLONE_VIEW(const double, x), SYCLONE_VIEW(double, y)) {
  for (size_t i = get_global_id(0); i < syclone_view_size(x, 0); i += get_global_size(0))
    syclone_at(y, i) += a * syclone_at(x, i);
}
