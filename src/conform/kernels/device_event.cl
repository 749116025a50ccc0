#include <syclone/async_copy.h>

// Each item reads what others may have copied, which shows whether the wait waited.
static void reverse(local T *to, const local T *from, uint count) {
  for (uint i = syclone_local_linear_id(); i < count; i += syclone_local_linear_range()) to[i] = from[count - 1 - i];
  syclone_barrier();
}

// Each group has `share` elements of both buffers.
#define SHARE(buffer) (buffer + syclone_group_linear_id() * share + offset)
#define PARAMETERS global T *out, const global T *in, local T *first, local T *second, uint share, uint offset

// Two copies are in flight at once.
kernel void plain(PARAMETERS, uint count) {
  event_t head = syclone_async_copy(first, SHARE(in), count / 2);
  event_t rest = syclone_async_copy(first + count / 2, SHARE(in) + count / 2, count - count / 2);
  syclone_wait(rest);
  syclone_wait(head);
  reverse(second, first, count);
  syclone_wait(syclone_async_copy(SHARE(out), second, count));
}

kernel void strided(PARAMETERS, uint count, uint in_stride, uint out_stride) {
  syclone_wait(syclone_async_copy_strided(first, SHARE(in), count, in_stride));
  reverse(second, first, count);
  syclone_wait(syclone_async_copy_strided(SHARE(out), second, count, out_stride));
}

// The rows have a gap between them in `first`, and none in `second`.
kernel void tiles(PARAMETERS, uint rows, uint columns, uint in_pitch, uint out_pitch) {
  syclone_wait(syclone_async_copy_2d(first, columns + 1, SHARE(in), in_pitch, rows, columns));
  for (uint i = syclone_local_linear_id(); i < rows * columns; i += syclone_local_linear_range())
    second[rows * columns - 1 - i] = first[i + i / columns];
  syclone_barrier();
  syclone_wait(syclone_async_copy_2d(SHARE(out), out_pitch, second, columns, rows, columns));
}
