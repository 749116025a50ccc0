#include <syclone/extensions.h>

#ifndef LENGTH
#define LENGTH 2
#endif

// Only a true constant can size an array or a group.
__attribute__((reqd_work_group_size(LENGTH, 1, 1))) kernel void sized(global int *out) {
  local int tile[LENGTH];
  tile[get_local_id(0)] = get_global_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = tile[LENGTH - 1 - get_local_id(0)];
}

// Each constant gets eight bytes.
#define STORE(T, name)                                                                          \
  _Static_assert(__builtin_types_compatible_p(__typeof__(name), T), #name " has another type"); \
  *(global T *)out++ = name;

#ifdef STORES
kernel void values(global ulong *out) { STORES }
#endif
