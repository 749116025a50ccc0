// Scans, for any associative operator. The operator's part comes before, and defines sy_element and sy_combine.
//
// Each group takes one block of the input. One launch totals the blocks, a second scans those totals, and a third
// scans each block from its carry.
#include <syclone/group.h>
#include <syclone/view.h>

enum { TOTAL_ONLY, INCLUSIVE, EXCLUSIVE };
// The elements that an item takes from each tile. Being odd keeps neighbours in different banks of local memory.
enum { RUN = 15 };

// Takes `running` past one element.
#define STEP(running, from, to, kind)            \
  do {                                           \
    sy_element next = sy_combine(running, from); \
    if (kind == INCLUSIVE) running = next;       \
    if (kind != TOTAL_ONLY) to = running;        \
    running = next;                              \
  } while (0)

// For a GPU. The tile goes through local memory, so that neighbouring items touch neighbouring elements.
static sy_element scan_tile(global const sy_element *in, global sy_element *out, uint count, int kind, sy_element carry,
                            sy_element identity, local sy_element *scratch) {
  uint me = get_local_id(0), size = get_local_size(0);
  local sy_element *tile = scratch + size, *run = tile + me * RUN;
  for (uint turn = 0; turn < RUN; turn++) {
    uint i = turn * size + me;
    sy_element value = identity;
    if (i < count) value = in[i];
    tile[i] = value;
  }
  syclone_barrier();
  sy_element own = run[0];
  for (uint i = 1; i < RUN; i++) own = sy_combine(own, run[i]);
  sy_element running = syclone_group_exclusive_scan(sy_combine, own, carry, scratch);
  for (uint i = 0; i < RUN; i++) STEP(running, run[i], run[i], kind);
  carry = syclone_group_broadcast(running, size - 1, scratch);
  for (uint turn = 0; turn < RUN; turn++) {
    uint i = turn * size + me;
    if (kind != TOTAL_ONLY && i < count) out[i] = tile[i];
  }
  return carry;
}

// Gives the block's total, behind `carry`. A group of one item, as on a CPU, needs no tiles.
static sy_element scan_block(global const sy_element *in, global sy_element *out, size_t count, size_t block, int kind,
                             sy_element carry, sy_element identity, local sy_element *scratch) {
  size_t first = get_group_id(0) * block, last = first + block < count ? first + block : count;
  size_t tile = get_local_size(0) * RUN;
  if (tile == RUN)
    for (; first < last; first++) STEP(carry, in[first], out[first], kind);
  for (; first < last; first += tile)
    carry = scan_tile(in + first, out + first, min(tile, last - first), kind, carry, identity, scratch);
  return carry;
}

kernel void total_blocks(SYCLONE_VIEW(const sy_element, input), SYCLONE_VIEW(sy_element, totals), ulong block,
                         sy_element identity, local sy_element *scratch) {
  sy_element total = scan_block(syclone_view_data(input), 0, syclone_view_count(input), block, TOTAL_ONLY, identity,
                                identity, scratch);
  if (get_local_id(0) == 0) syclone_at(totals, get_group_id(0)) = total;
}

// The first block's carry is the identity, so a launch of one group reads none.
kernel void scan_blocks(SYCLONE_VIEW(const sy_element, input), SYCLONE_VIEW(sy_element, output),
                        SYCLONE_VIEW(const sy_element, carries), int kind, ulong block, sy_element identity,
                        local sy_element *scratch) {
  sy_element carry = identity;
  if (get_group_id(0) > 0) carry = syclone_at(carries, get_group_id(0));
  scan_block(syclone_view_data(input), syclone_view_data(output), syclone_view_count(input), block, kind, carry,
             identity, scratch);
}
