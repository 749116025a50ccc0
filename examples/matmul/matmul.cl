#include <syclone/async_copy.h>
#include <syclone/view.h>

// A square group computes one tile of c. Tiles at an edge are cut short, so any shape works.
kernel void matmul(SYCLONE_VIEW(const float, a), SYCLONE_VIEW(const float, b), SYCLONE_VIEW(float, c),
                   local float *a_tile, local float *b_tile) {
  size_t tile = syclone_local_range(0), inner = syclone_view_size(a, 1);
  size_t top = syclone_group_id(0) * tile, left = syclone_group_id(1) * tile;
  size_t rows = min(tile, syclone_view_size(c, 0) - top), columns = min(tile, syclone_view_size(c, 1) - left);
  size_t i = syclone_local_id(0), j = syclone_local_id(1);
  bool is_inside = i < rows && j < columns;

  float sum = 0;
  for (size_t at = 0; at < inner; at += tile) {
    size_t depth = min(tile, inner - at);
    event_t a_copy = syclone_async_copy_2d(a_tile, tile, &syclone_at2(a, top, at), syclone_view_pitch(a), rows, depth);
    event_t b_copy = syclone_async_copy_2d(b_tile, tile, &syclone_at2(b, at, left), syclone_view_pitch(b), depth, columns);
    syclone_wait(a_copy);
    syclone_wait(b_copy);
    if (is_inside)
      for (size_t k = 0; k < depth; k++) sum += a_tile[i * tile + k] * b_tile[k * tile + j];
    // The next copies must not overwrite what another item still reads.
    syclone_barrier();
  }
  if (is_inside) syclone_at2(c, top + i, left + j) = sum;
}
