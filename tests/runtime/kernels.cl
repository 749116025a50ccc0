kernel void store(global int *data, int value) { data[get_global_id(0)] = value; }

kernel void add(global int *data, int value) { data[get_global_id(0)] += value; }

kernel void assign(global const int *from, global int *to) { to[get_global_id(0)] = from[get_global_id(0)]; }

kernel void look(global const int *data) {}

kernel void scale(global float *data, float factor) { data[get_global_id(0)] *= factor; }

kernel void with_scratch(global int *data, local int *scratch) { data[0] = scratch[0] = 1; }

kernel void count_ends(global int *counts, ulong items) {
  if (get_global_id(0) == 0) counts[0]++;
  if (get_global_id(0) == items - 1) counts[1]++;
}

kernel void follow(global const ulong *link) { *(global int *)link[0] += 5; }
