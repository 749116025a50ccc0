// The copies and fills that OpenCL has no single call for. UNIT divides every size and offset.
#include <syclone/view.h>

#define HERE(view) syclone_at3(view, get_global_id(2), get_global_id(1), get_global_id(0))

kernel void copy(SYCLONE_VIEW(const UNIT, from), SYCLONE_VIEW(UNIT, to)) { HERE(to) = HERE(from); }

kernel void fill(global const UNIT *pattern, uint units, SYCLONE_VIEW(UNIT, to)) {
  HERE(to) = pattern[(uint)get_global_id(0) % units];
}
