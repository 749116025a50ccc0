// Scans, for any associative operator. The operator's part comes before, and defines sy_element and sy_combine.
//
// Each group takes one block of the input, tile by tile, and each item a run of a tile. One launch totals the
// blocks, a second scans those totals, and a third scans each block from its carry.
#include <syclone/group.h>
#include <syclone/view.h>

enum { TOTAL_ONLY, INCLUSIVE, EXCLUSIVE };

// Gives the block's total, behind `carry`.
static sy_element scan_block(global const sy_element *in, global sy_element *out, size_t count, size_t block, size_t run,
                             int kind, sy_element carry, sy_element identity, local sy_element *scratch) {
  size_t me = get_local_id(0), size = get_local_size(0);
  size_t first = get_group_id(0) * block, last = first + block < count ? first + block : count;
  for (size_t tile = first; tile < last; tile += size * run) {
    size_t start = tile + me * run, end = start + run < last ? start + run : last;
    sy_element own = identity;
    // An item alone in its group needs no total ahead of its scan.
    if (size > 1 || kind == TOTAL_ONLY)
      for (size_t i = start; i < end; i++) own = sy_combine(own, in[i]);
    sy_element running = syclone_group_exclusive_scan(sy_combine, own, carry, scratch);
    if (kind == TOTAL_ONLY) {
      running = sy_combine(running, own);
    } else {
      for (size_t i = start; i < end; i++) {
        sy_element next = sy_combine(running, in[i]);
        if (kind == INCLUSIVE) running = next;
        out[i] = running;
        running = next;
      }
    }
    carry = syclone_group_broadcast(running, size - 1, scratch);
  }
  return carry;
}

kernel void total_blocks(SYCLONE_VIEW(const sy_element, input), SYCLONE_VIEW(sy_element, totals), ulong block, ulong run,
                         sy_element identity, local sy_element *scratch) {
  sy_element total = scan_block(syclone_view_data(input), 0, syclone_view_count(input), block, run, TOTAL_ONLY, identity,
                                identity, scratch);
  if (get_local_id(0) == 0) syclone_at(totals, get_group_id(0)) = total;
}

// The first block's carry is the identity, so a launch of one group reads none.
kernel void scan_blocks(SYCLONE_VIEW(const sy_element, input), SYCLONE_VIEW(sy_element, output),
                        SYCLONE_VIEW(const sy_element, carries), int kind, ulong block, ulong run, sy_element identity,
                        local sy_element *scratch) {
  sy_element carry = identity;
  if (get_group_id(0) > 0) carry = syclone_at(carries, get_group_id(0));
  scan_block(syclone_view_data(input), syclone_view_data(output), syclone_view_count(input), block, run, kind, carry,
             identity, scratch);
}
