// The floor's device, with its one in-order queue, and checked forms of the OpenCL calls that it makes.
#pragma once

#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include "timing.h"

#define CL(call) check_status((call), __FILE__, __LINE__)

static void check_status(cl_int status, const char *file, int line) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "%s:%d: OpenCL error %d\n", file, line, status);
  exit(1);
}

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static bool on_gpu;

static bool find_device(cl_device_type type) {
  enum { MAX_PLATFORMS = 16 };
  cl_platform_id platforms[MAX_PLATFORMS];
  cl_uint count;
  CL(clGetPlatformIDs(MAX_PLATFORMS, platforms, &count));
  for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++)
    if (clGetDeviceIDs(platforms[i], type, 1, &device, NULL) == CL_SUCCESS) return true;
  return false;
}

// Opens a GPU of any platform, or else the first device.
static void open_device(void) {
  on_gpu = find_device(CL_DEVICE_TYPE_GPU);
  EXPECT(on_gpu || find_device(CL_DEVICE_TYPE_ALL));
  char name[256];
  CL(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
  printf("# %s\n", name);
  cl_int status;
  context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  CL(status);
  queue = clCreateCommandQueue(context, device, 0, &status);
  CL(status);
}

static cl_program built(cl_program program) {
  cl_int status = clBuildProgram(program, 1, &device, "", NULL, NULL);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    static char log[1 << 16];
    CL(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    fputs(log, stderr);
  }
  CL(status);
  return program;
}

// Builds a file, named from the repository's root, with `prefix` before its text.
static cl_program build_file(const char *path, const char *prefix) {
  static char text[1 << 14];
  FILE *file = fopen(path, "r");
  if (!file) {
    fprintf(stderr, "can't read %s: run this from the repository's root\n", path);
    exit(1);
  }
  text[fread(text, 1, sizeof text - 1, file)] = 0;
  EXPECT(feof(file));
  fclose(file);
  cl_int status;
  cl_program program = clCreateProgramWithSource(context, 2, (const char *[]){prefix, text}, NULL, &status);
  CL(status);
  return built(program);
}

static cl_kernel new_kernel(cl_program program, const char *name) {
  cl_int status;
  cl_kernel kernel = clCreateKernel(program, name, &status);
  CL(status);
  return kernel;
}

static cl_mem new_buffer(size_t bytes) {
  cl_int status;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);
  CL(status);
  return buffer;
}

static void read_buffer(cl_mem buffer, size_t bytes, void *host) {
  CL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, host, 0, NULL, NULL));
}

// Doesn't wait: `host` must stay as it is until the queue has been waited for.
static void write_buffer(cl_mem buffer, size_t bytes, const void *host) {
  CL(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, bytes, host, 0, NULL, NULL));
}

// A `group` of 0 leaves the group size to the driver.
static void enqueue(cl_kernel kernel, size_t items, size_t group) {
  CL(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, group ? &group : NULL, 0, NULL, NULL));
}

// Sets the kernel's first arguments to the buffers given, and enqueues it.
#define LAUNCH(kernel, items, group, ...) launch(kernel, items, group, (cl_mem[]){__VA_ARGS__, NULL})

static void launch(cl_kernel kernel, size_t items, size_t group, const cl_mem *buffers) {
  for (cl_uint i = 0; buffers[i]; i++) CL(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]));
  enqueue(kernel, items, group);
}
