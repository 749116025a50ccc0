#include <syclone/atomic.h>
#include <syclone/item.h>

#ifdef REAL
#define CELLS 5
#define WORK(cells)                                                                                           \
  *ticket = syclone_atomic_add(cells, 1), syclone_atomic_add(cells + 1, x), syclone_atomic_min(cells + 2, x); \
  syclone_atomic_max(cells + 3, x), syclone_atomic_max(cells + 4, get_local_id(0) % 2 ? x : (T)NAN)
#else
#ifdef WIDE
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define CELLS 6
#define ATOMIC(name) atom_##name
#define EXTENDED(cells)
#else
#define CELLS 11
#define ATOMIC(name) atomic_##name
#define EXTENDED(cells)                                                         \
  atomic_min(cells + 6, x), atomic_max(cells + 7, x), atomic_xor(cells + 8, x); \
  atomic_and(cells + 9, ~(1 << (x & 15))), atomic_or(cells + 10, 1 << (x & 15))
#endif
// What the exchanges take out of cell 4 adds up in cell 5, so the two together lose nothing.
#define WORK(cells)                                                                                       \
  *ticket = ATOMIC(inc)(cells), ATOMIC(sub)(cells + 1, x), ATOMIC(dec)(cells + 2);                        \
  for (T seen = 0, before; (before = ATOMIC(cmpxchg)(cells + 3, seen, seen + x)) != seen;) seen = before; \
  ATOMIC(add)(cells + 5, ATOMIC(xchg)(cells + 4, x));                                                     \
  EXTENDED(cells)
#endif

#define OPERANDS              \
  T x = in[get_global_id(0)]; \
  global T *ticket = tickets + get_global_id(0)

kernel void in_global(global T *cells, global T *tickets, const global T *in) {
  OPERANDS;
  WORK(cells);
}

// Each group has cells of its own.
kernel void in_local(global T *cells, global T *tickets, const global T *in) {
  local T staged[CELLS];
  OPERANDS;
  cells += get_group_id(0) * CELLS;
  if (get_local_id(0) < CELLS) staged[get_local_id(0)] = cells[get_local_id(0)];
  syclone_barrier();
  WORK(staged);
  syclone_barrier();
  if (get_local_id(0) < CELLS) cells[get_local_id(0)] = staged[get_local_id(0)];
}
