#include <syclone/reduction.h>

// Can't tell how it is launched, so the runtime may pad its range.
kernel void sum(global const int *x, uint width, uint height, local int *total) {
  *total += x[(get_global_id(2) * height + get_global_id(1)) * width + get_global_id(0)];
}

// Can tell, and has local memory and a barrier of its own.
kernel void sum_mirrored(global const int *x, local int *tile, local int *total) {
  tile[get_local_id(0)] = x[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  *total += tile[get_local_size(0) - 1 - get_local_id(0)] * (int)get_global_size(0);
}

kernel void statistics(global const float *x, global float *doubled, local float *sum, local uchar *bits,
                       local syclone_indexed_float *least, local syclone_indexed_float *greatest) {
  size_t i = get_global_id(0);
  doubled[i] = 2 * x[i];
  *sum += x[i];
  *bits ^= (uchar)x[i];
  syclone_index_min(least, x[i], i);
  syclone_index_max(greatest, x[i], i);
}

kernel void declares_local(global int *x, local int *total) {
  local int tile[1];
  tile[0] = x[0];
  *total += tile[0];
}
