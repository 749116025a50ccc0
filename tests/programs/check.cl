#include <syclone/view.h>

kernel void store_at(global int* other, global int* target, int at) { target[at] = *other = 1; }

kernel void store_in_view(SYCLONE_VIEW(int, grid), int row, int column) { syclone_at2(grid, row, column) = 1; }

// Element-wise only if both shifts are 0.
kernel void shift(global const int* from, global int* to, int read_shift, int write_shift, int n) {
  int i = get_global_id(1) * n + get_global_id(0), last = max(i, n - 1);
  to[write_shift ? (i + write_shift) % n : i] = from[min(i + read_shift, last)] + 1;
}

kernel void take_ticket(global int* tickets, global int* next) { tickets[get_global_id(0)] = atomic_inc(next); }

kernel void total(global const int* x, local int* sum) { *sum += x[get_global_id(0)]; }

kernel void follow(ulong address) { *(global int*)address += 1; }
