// The workloads that measure a runtime's cost per command, written once for DPC++ and CUDASTF.
//
// A `Runtime` has a `Cell`, its handle to a buffer of one `unsigned`, and these members:
//   fresh(), filled(value)       make a cell
//   bump(a), sum3(out, a, b, c)  submit a kernel of ../kernels.cl
//   bump_on_host(a)              submits a host task
//   value_of(a), wait()          wait for one cell, or for everything
#pragma once

#include <vector>

#include "timing.h"
#include "workloads.h"

template <class Runtime> auto filled_cells(Runtime &runtime, int count, unsigned value) {
  std::vector<typename Runtime::Cell> cells;
  while (count--) cells.push_back(runtime.filled(value));
  return cells;
}

template <class Runtime> double bumps_over(Runtime &runtime, int count) {
  Stopwatch watch = stopwatch(SMALL_RUNS);
  while (next_run(&watch)) {
    auto cells = filled_cells(runtime, count, 0);
    for (int i = 0; i < KERNELS; i++) runtime.bump(cells[i % count]);
    for (auto &cell : cells) EXPECT(runtime.value_of(cell) == unsigned(KERNELS / count));
  }
  return median_us(&watch) / KERNELS;
}

template <class Runtime> double chain(Runtime &runtime) { return bumps_over(runtime, 1); }

template <class Runtime> double independent(Runtime &runtime) { return bumps_over(runtime, BUFFERS); }

template <class Runtime> double stencil(Runtime &runtime) {
  Stopwatch watch = stopwatch(SMALL_RUNS);
  while (next_run(&watch)) {
    auto from = filled_cells(runtime, WIDTH, 1), to = filled_cells(runtime, WIDTH, 0);
    for (int step = 0; step < KERNELS / WIDTH; step++) {
      for (int i = 0; i < WIDTH; i++)
        runtime.sum3(to[i], from[(i + WIDTH - 1) % WIDTH], from[i], from[(i + 1) % WIDTH]);
      from.swap(to);
    }
    EXPECT(runtime.value_of(from[0]) == tripled(KERNELS / WIDTH));
    runtime.wait();
  }
  return median_us(&watch) / KERNELS;
}

template <class Runtime> double temporaries(Runtime &runtime) {
  Stopwatch watch = stopwatch(SMALL_RUNS);
  while (next_run(&watch)) {
    auto last = runtime.filled(1);
    for (int i = 0; i < TEMPORARIES; i++) {
      auto next = runtime.fresh();
      runtime.sum3(next, last, last, last);
      last = next;
    }
    EXPECT(runtime.value_of(last) == tripled(TEMPORARIES));
  }
  return median_us(&watch) / TEMPORARIES;
}

template <class Runtime> double roundtrip(Runtime &runtime) {
  Stopwatch watch = stopwatch(SMALL_RUNS);
  while (next_run(&watch)) {
    auto cell = runtime.filled(0);
    for (unsigned trip = 1; trip <= ROUNDTRIPS; trip++) {
      runtime.bump(cell);
      EXPECT(runtime.value_of(cell) == trip);
    }
  }
  return median_us(&watch) / ROUNDTRIPS;
}

template <class Runtime> double host_task(Runtime &runtime) {
  Stopwatch watch = stopwatch(SMALL_RUNS);
  while (next_run(&watch)) {
    auto cell = runtime.filled(0);
    for (int i = 0; i < HOST_TASKS; i++) {
      runtime.bump(cell);
      runtime.bump_on_host(cell);
    }
    EXPECT(runtime.value_of(cell) == 2 * HOST_TASKS);
  }
  return median_us(&watch) / HOST_TASKS;
}
