// Folds an array into a reduction variable. The operator's part comes before, and defines sy_element,
// sy_combine and INPUT; also LIFT where the input is no element, and where COMBINE works on vectors, their
// types LANE, LANES4 and LANES16.
#include <syclone/view.h>

// Every load below is either unaligned or tested.
#define SYCLONE_ANY_ALIGNMENT

#ifndef LIFT
#define LIFT(value, index) (value)
#endif

#ifdef LANE
static sy_element fold4(LANES4 v) { return sy_combine(sy_combine(v.s0, v.s1), sy_combine(v.s2, v.s3)); }
#endif

// For a CPU: each item takes one long run, sixteen lanes at a time.
kernel void reduce_runs(SYCLONE_VIEW(const INPUT, input), local sy_element *result) {
  global const INPUT *x = syclone_view_data(input);
  size_t count = syclone_view_count(input), share = (count / get_global_size(0) + 64) / 64 * 64;
  size_t i = get_global_id(0) * share, end = i + share < count ? i + share : count;
  sy_element total = *result;
#ifdef LANE
  global const LANE *y = (global const LANE *)x;
  LANES16 a = (LANE)total, b = a, c = a, d = a;
  for (; i + 64 <= end; i += 64) {
    LANES16 p = vload16(0, y + i), q = vload16(1, y + i), r = vload16(2, y + i), s = vload16(3, y + i);
    a = COMBINE(a, p), b = COMBINE(b, q), c = COMBINE(c, r), d = COMBINE(d, s);
  }
  a = COMBINE(a, b), c = COMBINE(c, d), a = COMBINE(a, c);
  total = sy_combine(sy_combine(fold4(a.s0123), fold4(a.s4567)), sy_combine(fold4(a.s89ab), fold4(a.scdef)));
#endif
  for (; i < end; i++) total = sy_combine(total, LIFT(x[i], i));
  *result = total;
}

// For a GPU: neighbouring items take neighbouring vectors. The order is the same at any alignment.
kernel void reduce_strided(SYCLONE_VIEW(const INPUT, input), local sy_element *result) {
  global const INPUT *x = syclone_view_data(input);
  size_t count = syclone_view_count(input), step = get_global_size(0), done = 0;
  sy_element total = *result;
#ifdef LANE
  LANES4 lanes = (LANE)total;
  size_t vectors = count / 4;
  if ((size_t)x % sizeof(lanes) == 0) {
    for (size_t i = get_global_id(0); i < vectors; i += step) {
      LANES4 next = ((global const LANES4 *)x)[i];
      lanes = COMBINE(lanes, next);
    }
  } else {
    for (size_t i = get_global_id(0); i < vectors; i += step) {
      LANES4 next = vload4(i, (global const LANE *)x);
      lanes = COMBINE(lanes, next);
    }
  }
  total = fold4(lanes), done = vectors * 4;
#endif
  for (size_t i = done + get_global_id(0); i < count; i += step) total = sy_combine(total, LIFT(x[i], i));
  *result = total;
}
