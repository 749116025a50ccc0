// A work-item's place in its launch, in SYCL's row-major terms, and SYCL's barrier.
#ifndef SYCLONE_ITEM_H
#define SYCLONE_ITEM_H

// Waits for the whole group, and orders its accesses to both local and global memory.
static inline void syclone_barrier(void) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }

// SYCL's last dimension varies fastest, and OpenCL's first. A dimension that the launch lacks
// has an id of 0 and a range of 1. The axis is picked by arithmetic: with a branch between the
// built-ins, PoCL 3.1 leaves some kernels with undefined symbols and aborts.
#define SYCLONE__ROW_MAJOR(name, builtin, absent)                                          \
  static inline size_t name(uint dimension) {                                              \
    uint dimensions = get_work_dim();                                                      \
    if (dimension >= dimensions) return absent;                                            \
    uint axis = dimensions - 1 - dimension;                                                \
    return builtin(0) * (axis == 0) + builtin(1) * (axis == 1) + builtin(2) * (axis == 2); \
  }

SYCLONE__ROW_MAJOR(syclone_global_id, get_global_id, 0)
SYCLONE__ROW_MAJOR(syclone_local_id, get_local_id, 0)
SYCLONE__ROW_MAJOR(syclone_group_id, get_group_id, 0)
SYCLONE__ROW_MAJOR(syclone_global_range, get_global_size, 1)
SYCLONE__ROW_MAJOR(syclone_local_range, get_local_size, 1)
SYCLONE__ROW_MAJOR(syclone_group_range, get_num_groups, 1)

#define SYCLONE__LINEAR(id_name, range_name, id, range)                                        \
  static inline size_t id_name(void) { return (id(2) * range(1) + id(1)) * range(0) + id(0); } \
  static inline size_t range_name(void) { return range(0) * range(1) * range(2); }

// As in SYCL, a linear id counts from the launch's offset.
#define syclone__from_offset(axis) (get_global_id(axis) - get_global_offset(axis))

SYCLONE__LINEAR(syclone_global_linear_id, syclone_global_linear_range, syclone__from_offset, get_global_size)
SYCLONE__LINEAR(syclone_local_linear_id, syclone_local_linear_range, get_local_id, get_local_size)
SYCLONE__LINEAR(syclone_group_linear_id, syclone_group_linear_range, get_group_id, get_num_groups)

#endif
