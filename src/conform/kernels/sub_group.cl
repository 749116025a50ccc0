// Follows <syclone/sub_group.h>, which a case may change.

#define second(a, b) (b)

kernel void collectives(global int *places, global T *out, const global T *in, local T *tile) {
  size_t item = syclone_group_linear_id() * syclone_local_linear_range() + syclone_local_linear_id();
  uint lane = syclone_sub_group_local_id(), lanes = syclone_sub_group_local_range();
  places += 5 * item, out += 9 * item;
  places[0] = syclone_sub_group_id(), places[1] = lane, places[2] = lanes, places[3] = syclone_sub_group_range();
  places[4] = SYCLONE_NATIVE_SUB_GROUPS;

  T x = in[item];
  out[0] = syclone_sub_group_any(x > 18);
  out[1] = syclone_sub_group_all(x > 2);
  out[2] = syclone_sub_group_broadcast(x, lanes / 2);
  out[3] = syclone_sub_group_shuffle(x, (lane + 1) % lanes);
  out[4] = syclone_sub_group_reduce(syclone_plus, x);
  out[5] = syclone_sub_group_inclusive_scan(syclone_maximum, x);
  out[6] = syclone_sub_group_exclusive_scan(syclone_plus, x, 3);
  out[7] = syclone_sub_group_exclusive_scan(second, x, 0);

  uint mirror = syclone_sub_group_shuffle((uint)syclone_local_linear_id(), lanes - 1 - lane);
  tile[syclone_local_linear_id()] = x;
  syclone_sub_group_barrier();
  out[8] = tile[mirror];
}
