#include <syclone/extensions.h>
#include <syclone/item.h>

#define EACH(i, count) for (uint i = syclone_local_linear_id(); i < (count); i += syclone_local_linear_range())

// Each group reverses its own `count` elements.
#define REVERSE(T)                                                                        \
  kernel void reverse_##T(global T *out, const global T *in, local T *tile, uint count) { \
    size_t start = syclone_group_linear_id() * count;                                     \
    EACH(i, count) tile[i] = in[start + i];                                               \
    syclone_barrier();                                                                    \
    EACH(i, count) out[start + i] = tile[count - 1 - i];                                  \
  }

REVERSE(uchar)
REVERSE(short)
REVERSE(int)
REVERSE(ulong)
REVERSE(float3)
REVERSE(long16)
#ifdef cl_khr_fp16
REVERSE(half)
#endif
#ifdef cl_khr_fp64
REVERSE(double)
#endif

// All are written before any is read, so an overlap shows.
kernel void several(global uint *out, local uchar *bytes, local uint4 *vectors, local ushort *shorts,
                    local uint *none) {
  local uint declared[3];
  uint mine = get_local_id(0), next = (mine + 1) % 3;
  bytes[mine] = 10 + mine, vectors[mine] = 20 + mine, shorts[mine] = 30 + mine, declared[mine] = 40 + mine;
  syclone_barrier();
  out += 5 * get_global_id(0);
  out[0] = bytes[next], out[1] = vectors[next].w, out[2] = shorts[next], out[3] = declared[next];
  out[4] = (size_t)vectors % sizeof(uint4) + (size_t)shorts % sizeof(ushort);
}

// Each call passes the same variable, which invites a compiler to name it in the function itself.
static __attribute__((noinline)) void put(local uint *cell, uint value) { *cell = value; }

kernel void through_function(global uint *out) {
  local uint cell;
  if (get_local_id(0) == 0) put(&cell, 10 + get_group_id(0));
  syclone_barrier();
  out[get_global_id(0)] = cell;
}

kernel void transpose(global int *out, const global int *in, local int *tile) {
  size_t side = syclone_local_range(0), i = syclone_local_id(0), j = syclone_local_id(1);
  tile[i * side + j] = in[syclone_global_linear_id()];
  syclone_barrier();
  out[(syclone_group_id(1) * side + i) * syclone_global_range(0) + syclone_group_id(0) * side + j] = tile[j * side + i];
}
