// The floor: each workload in bare OpenCL calls on one in-order queue, with no events.
#include "opencl_device.h"
#include "workloads.h"

static const char KERNEL_FILE[] = "benches/kernels.cl";
static cl_program kernels;
static cl_kernel bump, sum3;

// Buffers of one element. A floor allocates nothing while it is timed, so all runs share these.
static cl_mem cells[BUFFERS];
static const cl_uint ZERO = 0, ONE = 1;

static void set_cells(const cl_mem *first, int count, const cl_uint *value) {
  for (int i = 0; i < count; i++) write_buffer(first[i], sizeof *value, value);
}

static cl_uint value_of(cl_mem cell) {
  cl_uint value;
  read_buffer(cell, sizeof value, &value);
  return value;
}

// Times `launches` one-item kernels, dealt out in turn to `count` cells.
static double deal(cl_kernel kernel, int launches, int count, const cl_uint *initial, cl_uint expected) {
  Stopwatch watch = stopwatch(SMALL_RUNS);
  while (next_run(&watch)) {
    set_cells(cells, count, initial);
    for (int i = 0; i < launches; i++) LAUNCH(kernel, 1, 1, cells[i % count]);
    for (int i = 0; i < count; i++) EXPECT(value_of(cells[i]) == expected);
  }
  return median_us(&watch) / launches;
}

static double chain(void) { return deal(bump, KERNELS, 1, &ZERO, KERNELS); }

static double independent(void) { return deal(bump, KERNELS, BUFFERS, &ZERO, KERNELS / BUFFERS); }

static double long_independent(void) {
  cl_uint spun = ONE;
  for (int step = 0; step < 100000; step++) spun = spun * 1664525u + (spun >> 7);
  return deal(new_kernel(kernels, "spin"), BUFFERS, BUFFERS, &ONE, spun);
}

static double stencil(void) {
  const cl_mem *rows[] = {cells, cells + WIDTH};
  const int steps = KERNELS / WIDTH;
  Stopwatch watch = stopwatch(SMALL_RUNS);
  while (next_run(&watch)) {
    set_cells(rows[0], WIDTH, &ONE);
    set_cells(rows[1], WIDTH, &ZERO);
    for (int step = 0; step < steps; step++) {
      const cl_mem *from = rows[step % 2], *to = rows[1 - step % 2];
      for (int i = 0; i < WIDTH; i++)
        LAUNCH(sum3, 1, 1, to[i], from[(i + WIDTH - 1) % WIDTH], from[i], from[(i + 1) % WIDTH]);
    }
    EXPECT(value_of(rows[steps % 2][0]) == tripled(steps));
  }
  return median_us(&watch) / KERNELS;
}

// The best that a pool could do: two buffers in turn.
static double temporaries(void) {
  Stopwatch watch = stopwatch(SMALL_RUNS);
  while (next_run(&watch)) {
    set_cells(cells, 1, &ONE);
    for (int i = 0; i < TEMPORARIES; i++) {
      cl_mem last = cells[i % 2];
      LAUNCH(sum3, 1, 1, cells[1 - i % 2], last, last, last);
    }
    EXPECT(value_of(cells[TEMPORARIES % 2]) == tripled(TEMPORARIES));
  }
  return median_us(&watch) / TEMPORARIES;
}

static double roundtrip(void) {
  Stopwatch watch = stopwatch(SMALL_RUNS);
  while (next_run(&watch)) {
    set_cells(cells, 1, &ZERO);
    for (cl_uint trip = 1; trip <= ROUNDTRIPS; trip++) {
      LAUNCH(bump, 1, 1, cells[0]);
      EXPECT(value_of(cells[0]) == trip);
    }
  }
  return median_us(&watch) / ROUNDTRIPS;
}

static double host_task(void) {
  Stopwatch watch = stopwatch(SMALL_RUNS);
  while (next_run(&watch)) {
    cl_uint value;
    set_cells(cells, 1, &ZERO);
    for (int i = 0; i < HOST_TASKS; i++) {
      LAUNCH(bump, 1, 1, cells[0]);
      value = value_of(cells[0]) + 1;
      set_cells(cells, 1, &value);
    }
    EXPECT(value_of(cells[0]) == 2 * HOST_TASKS);
  }
  return median_us(&watch) / HOST_TASKS;
}

// Returns what a coarse-grained allocation held, and leaves zero in it.
static cl_uint take_shared(cl_uint *shared) {
  CL(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, shared, sizeof *shared, 0, NULL, NULL));
  cl_uint value = *shared;
  *shared = 0;
  CL(clEnqueueSVMUnmap(queue, shared, 0, NULL, NULL));
  return value;
}

static double usm_chain(void) {
  cl_device_svm_capabilities svm;
  if (clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof svm, &svm, NULL) || !svm) return UNSUPPORTED;
  cl_uint *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, sizeof *shared, 0);
  EXPECT(shared != NULL);
  take_shared(shared);
  Stopwatch watch = stopwatch(SMALL_RUNS);
  while (next_run(&watch)) {
    for (int i = 0; i < KERNELS; i++) {
      CL(clSetKernelArgSVMPointer(bump, 0, shared));
      enqueue(bump, 1, 1);
    }
    EXPECT(take_shared(shared) == KERNELS);
  }
  CL(clFinish(queue));
  clSVMFree(context, shared);
  return median_us(&watch) / KERNELS;
}

static cl_mem new_array(size_t length) {
  cl_mem array = new_buffer(length * sizeof(float));
  CL(clEnqueueFillBuffer(queue, array, &(float){INITIAL}, sizeof(float), 0, length * sizeof(float), 0, NULL, NULL));
  return array;
}

static bool array_holds(cl_mem array, size_t length, float expected) {
  float *host = malloc(length * sizeof *host);
  EXPECT(host != NULL);
  read_buffer(array, length * sizeof *host, host);
  bool holds = all_near(host, length, expected);
  free(host);
  return holds;
}

#define RELEASE(...) \
  for (cl_mem *each = (cl_mem[]){__VA_ARGS__, NULL}; *each; each++) CL(clReleaseMemObject(*each))

static double triad_over(size_t length) {
  cl_kernel triad = new_kernel(kernels, "triad");
  cl_mem a = new_array(length), b = new_array(length), c = new_array(length);
  Stopwatch watch = stopwatch(LARGE_RUNS);
  while (next_run(&watch)) {
    for (int i = 0; i < TRIADS; i++) LAUNCH(triad, length, 0, a, b, c);
    CL(clFinish(queue));
  }
  EXPECT(array_holds(a, length, TRIAD_RESULT));
  RELEASE(a, b, c);
  return median_us(&watch) / TRIADS;
}

static double triad_round(void) { return triad_over(large_length(on_gpu)); }

static double triad_prime(void) { return triad_over(prime_length(on_gpu)); }

static void sum_in_groups(cl_kernel sum, size_t groups, cl_mem sums, cl_mem values, cl_ulong length) {
  size_t group = on_gpu ? 256 : 1;
  CL(clSetKernelArg(sum, 2, sizeof length, &length));
  LAUNCH(sum, groups * group, group, sums, values);
}

static double reduce(void) {
  cl_kernel sum = new_kernel(build_file("benches/peers/reduce.cl", "\n"), on_gpu ? "sum_strided" : "sum_contiguous");
  cl_uint units;
  CL(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
  // On a CPU the runs must divide the array, hence a power of two.
  size_t length = large_length(on_gpu), groups = on_gpu ? 32 * units : 256;
  cl_mem values = new_array(length), partial = new_array(groups), total = new_array(1);
  Stopwatch watch = stopwatch(LARGE_RUNS);
  while (next_run(&watch)) {
    for (int i = 0; i < REDUCTIONS; i++) {
      sum_in_groups(sum, groups, partial, values, length);
      sum_in_groups(sum, 1, total, partial, groups);
    }
    EXPECT(array_holds(total, 1, length * INITIAL));
  }
  RELEASE(values, partial, total);
  return median_us(&watch) / REDUCTIONS;
}

static double stream(void) {
  cl_kernel copy = new_kernel(kernels, "stream_copy"), mul = new_kernel(kernels, "stream_mul");
  cl_kernel add = new_kernel(kernels, "stream_add"), triad = new_kernel(kernels, "stream_triad");
  size_t length = large_length(on_gpu);
  cl_mem a = new_array(length), b = new_array(length), c = new_array(length);
  int rounds = 0;
  Stopwatch watch = stopwatch(LARGE_RUNS);
  while (next_run(&watch)) {
    for (int i = 0; i < STREAM_ROUNDS; i++, rounds++) {
      LAUNCH(copy, length, 0, a, c);
      LAUNCH(mul, length, 0, b, c);
      LAUNCH(add, length, 0, a, b, c);
      LAUNCH(triad, length, 0, a, b, c);
    }
    CL(clFinish(queue));
  }
  EXPECT(array_holds(a, length, stream_result(rounds)));
  RELEASE(a, b, c);
  return median_us(&watch) / STREAM_ROUNDS;
}

// Times a copy between a buffer and ordinary host memory whose pages are already mapped.
static double transfer(bool to_device) {
  size_t length = TRANSFER_BYTES / sizeof(float);
  const float on_host = 2 * INITIAL;
  float *host = malloc(TRANSFER_BYTES);
  EXPECT(host != NULL);
  for (size_t i = 0; i < length; i++) host[i] = on_host;
  cl_mem array = new_array(length);
  Stopwatch watch = stopwatch(LARGE_RUNS);
  while (next_run(&watch)) {
    if (to_device) write_buffer(array, TRANSFER_BYTES, host);
    else read_buffer(array, TRANSFER_BYTES, host);
    CL(clFinish(queue));
  }
  EXPECT(to_device ? array_holds(array, length, on_host) : all_near(host, length, INITIAL));
  RELEASE(array);
  free(host);
  return median_us(&watch);
}

static double upload(void) { return transfer(true); }

static double download(void) { return transfer(false); }

// A start ends with the first result, since some drivers finish compiling only at a launch.
static void run_and_release(cl_program program) {
  cl_kernel first = new_kernel(program, "bump");
  set_cells(cells, 1, &ZERO);
  LAUNCH(first, 1, 1, cells[0]);
  EXPECT(value_of(cells[0]) == 1);
  CL(clReleaseKernel(first));
  CL(clReleaseProgram(program));
}

static double cold_start(void) {
  Stopwatch watch = stopwatch(LARGE_RUNS);
  while (next_run(&watch)) {
    // No earlier build had this comment, so the driver's own cache misses.
    char comment[64];
    snprintf(comment, sizeof comment, "// %lld %.0f\n", (long long)time(NULL), now_us());
    run_and_release(build_file(KERNEL_FILE, comment));
  }
  return median_us(&watch);
}

static double warm_start(void) {
  size_t bytes;
  CL(clGetProgramInfo(kernels, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL));
  unsigned char *binary = malloc(bytes);
  EXPECT(binary != NULL);
  CL(clGetProgramInfo(kernels, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
  Stopwatch watch = stopwatch(LARGE_RUNS);
  while (next_run(&watch)) {
    cl_int status;
    cl_program program =
        clCreateProgramWithBinary(context, 1, &device, &bytes, (const unsigned char *[]){binary}, NULL, &status);
    CL(status);
    run_and_release(built(program));
  }
  free(binary);
  return median_us(&watch);
}

int main(int argc, char **argv) {
  static const Workload workloads[] = {
      {"chain", chain},
      {"independent", independent},
      {"stencil", stencil},
      {"temporaries", temporaries},
      {"roundtrip", roundtrip},
      {"host_task", host_task},
      {"usm_chain", usm_chain},
      {"triad_16M", triad_round},
      {"triad_16M_prime", triad_prime},
      {"reduce_16M", reduce},
      {"long_independent", long_independent},
      {"stream", stream},
      {"upload", upload},
      {"download", download},
      {"cold_start", cold_start},
      {"warm_start", warm_start},
  };
  open_device();
  kernels = build_file(KERNEL_FILE, "\n");
  bump = new_kernel(kernels, "bump");
  sum3 = new_kernel(kernels, "sum3");
  for (int i = 0; i < BUFFERS; i++) cells[i] = new_buffer(sizeof(cl_uint));
  run_workloads(workloads, sizeof workloads / sizeof *workloads, argc, argv);
}
