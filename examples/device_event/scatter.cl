#include <syclone/async_copy.h>

// Each item marks its element. The group then copies its tile over every `stride`-th of those.
kernel void scatter(global int *out, local int *tile, uint count, uint stride) {
  size_t id = get_global_id(0);
  tile[get_local_id(0)] = 300 + id;
  out[id] = 700 + id;
  syclone_barrier();

  global int *first = out + get_group_id(0) * get_local_size(0);
  syclone_wait(syclone_async_copy_strided(first, tile, count, stride));
}
