// The GPU peer: CUDASTF for the cost per command, CUDA graphs for replays, CUB for the sum, plain CUDA for the rest.
#include <cub/device/device_reduce.cuh>
#include <cuda/experimental/stf.cuh>

#undef EXPECT // CUDASTF has a macro of this name too.
#include "overhead.hpp"

namespace stf = cuda::experimental::stf;
using stf::cuda_safe_call;

namespace kernels {

constexpr unsigned BLOCK = 256;

__device__ size_t global_id() { return size_t(blockIdx.x) * blockDim.x + threadIdx.x; }

template <class T> __global__ void fill(T *a, size_t length, T value) {
  if (size_t i = global_id(); i < length) a[i] = value;
}

__global__ void bump(unsigned *a) { a[0] += 1; }

__global__ void sum3(unsigned *out, const unsigned *a, const unsigned *b, const unsigned *c) {
  out[0] = a[0] + b[0] + c[0];
}

__global__ void triad(float *a, const float *b, const float *c, size_t length) {
  if (size_t i = global_id(); i < length) a[i] = b[i] + 3.0f * c[i];
}

unsigned blocks_for(size_t length) { return (length + BLOCK - 1) / BLOCK; }

} // namespace kernels

// The runtime that overhead.hpp asks for.
struct Stf {
  using Cell = stf::logical_data<stf::slice<unsigned>>;
  stf::stream_ctx context;

  Cell fresh() { return context.logical_data(stf::shape_of<stf::slice<unsigned>>(1)); }

  Cell filled(unsigned value) {
    Cell cell = fresh();
    context.task(cell.write())->*[=](cudaStream_t stream, auto a) {
      kernels::fill<<<1, 1, 0, stream>>>(a.data_handle(), 1, value);
    };
    return cell;
  }

  void bump(Cell &cell) {
    context.task(cell.rw())->*[](cudaStream_t stream, auto a) { kernels::bump<<<1, 1, 0, stream>>>(a.data_handle()); };
  }

  void sum3(Cell &out, Cell &a, Cell &b, Cell &c) {
    context.task(out.write(), a.read(), b.read(), c.read())->*[](cudaStream_t stream, auto out, auto a, auto b, auto c) {
      kernels::sum3<<<1, 1, 0, stream>>>(out.data_handle(), a.data_handle(), b.data_handle(), c.data_handle());
    };
  }

  void bump_on_host(Cell &cell) {
    context.host_launch(cell.rw())->*[](auto a) { a(0) += 1; };
  }

  unsigned value_of(Cell &cell) {
    unsigned value = 0;
    context.task(stf::exec_place::host(), cell.read())->*[&](cudaStream_t stream, auto a) {
      cuda_safe_call(cudaStreamSynchronize(stream));
      value = a(0);
    };
    return value;
  }

  void wait() { cuda_safe_call(cudaDeviceSynchronize()); }
};

template <double (*workload)(Stf &)> double on_stf() {
  Stf runtime;
  double time = workload(runtime);
  runtime.context.finalize();
  return time;
}

// The one stream of all that doesn't use CUDASTF.
static cudaStream_t stream;

static void finish() {
  cuda_safe_call(cudaGetLastError());
  cuda_safe_call(cudaStreamSynchronize(stream));
}

static void copy_and_wait(void *to, const void *from, size_t bytes, cudaMemcpyKind direction) {
  cuda_safe_call(cudaMemcpyAsync(to, from, bytes, direction, stream));
  finish();
}

template <class T> struct DeviceArray {
  T *data;
  size_t length;

  DeviceArray(size_t length, T value) : length(length) {
    cuda_safe_call(cudaMalloc(&data, length * sizeof(T)));
    fill(value);
  }
  DeviceArray(const DeviceArray &) = delete;
  ~DeviceArray() { cuda_safe_call(cudaFree(data)); }

  void fill(T value) { kernels::fill<<<kernels::blocks_for(length), kernels::BLOCK, 0, stream>>>(data, length, value); }

  std::vector<T> read() {
    std::vector<T> host(length);
    copy_and_wait(host.data(), data, length * sizeof(T), cudaMemcpyDeviceToHost);
    return host;
  }

  bool holds(T expected) { return all_near(read().data(), length, expected); }
};

// Records `launch(cells, k)` for each of RECORDED kernels, then times replays of them.
template <class Launch> double replay(unsigned initial, unsigned expected, Launch launch) {
  DeviceArray<unsigned> cells(2 * WIDTH, initial);
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cuda_safe_call(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  for (int k = 0; k < RECORDED; k++) launch(cells.data, k);
  cuda_safe_call(cudaStreamEndCapture(stream, &graph));
  cuda_safe_call(cudaGraphInstantiate(&executable, graph, 0));
  Stopwatch watch = stopwatch(SMALL_RUNS);
  while (next_run(&watch)) {
    cells.fill(initial);
    for (int i = 0; i < KERNELS / RECORDED; i++) cuda_safe_call(cudaGraphLaunch(executable, stream));
    EXPECT(cells.read()[0] == expected);
  }
  cuda_safe_call(cudaGraphExecDestroy(executable));
  cuda_safe_call(cudaGraphDestroy(graph));
  return median_us(&watch) / KERNELS;
}

static double replay_chain() {
  return replay(0, KERNELS, [](unsigned *cells, int) { kernels::bump<<<1, 1, 0, stream>>>(cells); });
}

static double replay_stencil() {
  return replay(1, tripled(KERNELS / WIDTH), [](unsigned *cells, int k) {
    int row = k / WIDTH % 2, i = k % WIDTH;
    unsigned *from = cells + row * WIDTH, *to = cells + (1 - row) * WIDTH;
    kernels::sum3<<<1, 1, 0, stream>>>(&to[i], &from[(i + WIDTH - 1) % WIDTH], &from[i], &from[(i + 1) % WIDTH]);
  });
}

static double triad_over(size_t length) {
  DeviceArray<float> a(length, INITIAL), b(length, INITIAL), c(length, INITIAL);
  Stopwatch watch = stopwatch(LARGE_RUNS);
  while (next_run(&watch)) {
    for (int i = 0; i < TRIADS; i++)
      kernels::triad<<<kernels::blocks_for(length), kernels::BLOCK, 0, stream>>>(a.data, b.data, c.data, length);
    finish();
  }
  EXPECT(a.holds(TRIAD_RESULT));
  return median_us(&watch) / TRIADS;
}

static double reduce() {
  DeviceArray<float> values(large_length(true), INITIAL), total(1, 0);
  size_t bytes = 0;
  auto sum = [&](void *scratch) {
    cuda_safe_call(cub::DeviceReduce::Sum(scratch, bytes, values.data, total.data, values.length, stream));
  };
  sum(nullptr); // Only sets `bytes`.
  DeviceArray<char> scratch(bytes, 0);
  Stopwatch watch = stopwatch(LARGE_RUNS);
  while (next_run(&watch)) {
    for (int i = 0; i < REDUCTIONS; i++) sum(scratch.data);
    EXPECT(total.holds(values.length * INITIAL));
  }
  return median_us(&watch) / REDUCTIONS;
}

// Times a copy between the device and pageable host memory.
static double transfer(cudaMemcpyKind direction) {
  const bool to_device = direction == cudaMemcpyHostToDevice;
  const float on_host = 2 * INITIAL;
  std::vector<float> host(TRANSFER_BYTES / sizeof(float), on_host);
  DeviceArray<float> array(host.size(), INITIAL);
  Stopwatch watch = stopwatch(LARGE_RUNS);
  while (next_run(&watch)) {
    if (to_device) copy_and_wait(array.data, host.data(), TRANSFER_BYTES, direction);
    else copy_and_wait(host.data(), array.data, TRANSFER_BYTES, direction);
  }
  EXPECT(to_device ? array.holds(on_host) : all_near(host.data(), host.size(), INITIAL));
  return median_us(&watch);
}

int main(int argc, char **argv) {
  const Workload workloads[] = {
      {"chain", on_stf<chain>},
      {"independent", on_stf<independent>},
      {"stencil", on_stf<stencil>},
      {"temporaries", on_stf<temporaries>},
      {"roundtrip", on_stf<roundtrip>},
      {"host_task", on_stf<host_task>},
      {"triad_16M", [] { return triad_over(large_length(true)); }},
      {"triad_16M_prime", [] { return triad_over(prime_length(true)); }},
      {"reduce_16M", reduce},
      {"replay_chain", replay_chain},
      {"replay_stencil", replay_stencil},
      {"upload", [] { return transfer(cudaMemcpyHostToDevice); }},
      {"download", [] { return transfer(cudaMemcpyDeviceToHost); }},
  };
  cudaDeviceProp device;
  cuda_safe_call(cudaGetDeviceProperties(&device, 0));
  printf("# CUDA %d.%d with CCCL %d.%d on %s\n", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, CCCL_MAJOR_VERSION,
         CCCL_MINOR_VERSION, device.name);
  cuda_safe_call(cudaStreamCreate(&stream));
  run_workloads(workloads, std::size(workloads), argc, argv);
}
