// How every peer program times, checks, selects and prints its workloads. Valid as C and as C++.
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SMALL_RUNS = 9, LARGE_RUNS = 5 };

// Times the body of `while (next_run(&watch))`: one warm-up, then `runs` runs.
typedef struct {
  int runs, started;
  double marks[SMALL_RUNS + 2];
} Stopwatch;

static inline double now_us(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e6 + time.tv_nsec * 1e-3;
}

static inline Stopwatch stopwatch(int runs) {
  Stopwatch watch = {runs, 0, {0}};
  return watch;
}

static inline bool next_run(Stopwatch *watch) {
  watch->marks[watch->started] = now_us();
  return watch->started++ <= watch->runs;
}

static inline int ascending(const void *left, const void *right) {
  double difference = *(const double *)left - *(const double *)right;
  return (difference > 0) - (difference < 0);
}

static inline double median_us(const Stopwatch *watch) {
  double times[SMALL_RUNS];
  for (int run = 0; run < watch->runs; run++) times[run] = watch->marks[run + 2] - watch->marks[run + 1];
  qsort(times, watch->runs, sizeof *times, ascending);
  return times[watch->runs / 2];
}

#define EXPECT(condition) expect_at((condition), #condition, __FILE__, __LINE__)

static inline void expect_at(bool holds, const char *condition, const char *file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
  exit(1);
}

typedef struct {
  const char *name;
  // Microseconds per unit of work, or UNSUPPORTED.
  double (*measure)(void);
} Workload;

enum { UNSUPPORTED = -1 };

// Prints `name microseconds` for the workloads that the arguments name, or for all if there are none.
// An unknown name is no error, since each peer has only some of the workloads.
static inline void run_workloads(const Workload *workloads, size_t count, int argc, char **argv) {
  for (const Workload *workload = workloads; workload < workloads + count; workload++) {
    bool wanted = argc == 1;
    for (int arg = 1; arg < argc; arg++) wanted |= strcmp(argv[arg], workload->name) == 0;
    if (!wanted) continue;
    double time = workload->measure();
    if (time == UNSUPPORTED) fprintf(stderr, "%s: skipped, the device can't run it\n", workload->name);
    else printf("%s %.3f\n", workload->name, time);
    fflush(stdout);
  }
}
