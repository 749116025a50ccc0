// The CPU peer: the workloads as a SYCL user writes them, for DPC++.
#include <algorithm>
#include <sycl/sycl.hpp>

#include "overhead.hpp"

using Index = sycl::id<1>;
using Array = sycl::buffer<float>;

// The runtime that overhead.hpp asks for.
struct Sycl {
  using Cell = sycl::buffer<unsigned>;
  sycl::queue queue;

  Cell fresh() { return Cell{sycl::range{1}}; }

  Cell filled(unsigned value) {
    Cell cell = fresh();
    cell.get_host_access()[0] = value;
    return cell;
  }

  void bump(Cell &cell) {
    queue.submit([&](sycl::handler &h) {
      auto a = cell.get_access(h);
      h.parallel_for(1, [=](Index i) { a[i] += 1; });
    });
  }

  // `out = operation(inputs...)` for each of the first `length` elements.
  template <class T, class Operation, class... Inputs>
  void map(size_t length, sycl::buffer<T> &out, Operation operation, Inputs &...inputs) {
    queue.submit([&](sycl::handler &h) {
      sycl::accessor result{out, h, sycl::write_only, sycl::no_init};
      [&](auto... in) {
        h.parallel_for(length, [=](Index i) { result[i] = operation(in[i]...); });
      }(sycl::accessor{inputs, h, sycl::read_only}...);
    });
  }

  void sum3(Cell &out, Cell &a, Cell &b, Cell &c) {
    map(1, out, [](unsigned a, unsigned b, unsigned c) { return a + b + c; }, a, b, c);
  }

  void bump_on_host(Cell &cell) {
    queue.submit([&](sycl::handler &h) {
      auto a = cell.get_access(h, sycl::read_write_host_task);
      h.host_task([=] { a[0] += 1; });
    });
  }

  unsigned value_of(Cell &cell) { return cell.get_host_access(sycl::read_only)[0]; }

  void wait() { queue.wait_and_throw(); }
};

static sycl::queue in_order_queue() { return sycl::queue{sycl::property::queue::in_order{}}; }

template <double (*workload)(Sycl &)> double on_better_queue() {
  Sycl out_of_order{sycl::queue{}}, in_order{in_order_queue()};
  return std::min(workload(out_of_order), workload(in_order));
}

// Only an in-order queue orders kernels on shared memory by itself.
static double usm_chain() {
  sycl::queue queue = in_order_queue();
  unsigned *shared = sycl::malloc_shared<unsigned>(1, queue);
  EXPECT(shared != nullptr);
  Stopwatch watch = stopwatch(SMALL_RUNS);
  while (next_run(&watch)) {
    *shared = 0;
    for (int i = 0; i < KERNELS; i++) queue.parallel_for(1, [=](Index i) { shared[i] += 1; });
    queue.wait_and_throw();
    EXPECT(*shared == KERNELS);
  }
  sycl::free(shared, queue);
  return median_us(&watch) / KERNELS;
}

static bool on_gpu(Sycl &runtime) { return runtime.queue.get_device().is_gpu(); }

static Array new_array(Sycl &runtime, size_t length) {
  Array array{sycl::range{length}};
  runtime.map(length, array, [] { return INITIAL; });
  return array;
}

static bool array_holds(Array &array, float expected) {
  return all_near(array.get_host_access(sycl::read_only).get_pointer(), array.size(), expected);
}

template <size_t (*length_for)(bool gpu)> double triad(Sycl &runtime) {
  size_t length = length_for(on_gpu(runtime));
  Array a = new_array(runtime, length), b = new_array(runtime, length), c = new_array(runtime, length);
  Stopwatch watch = stopwatch(LARGE_RUNS);
  while (next_run(&watch)) {
    for (int i = 0; i < TRIADS; i++) runtime.map(length, a, [](float b, float c) { return b + 3.0f * c; }, b, c);
    runtime.wait();
  }
  EXPECT(array_holds(a, TRIAD_RESULT));
  return median_us(&watch) / TRIADS;
}

static double reduce(Sycl &runtime) {
  size_t length = large_length(on_gpu(runtime));
  Array values = new_array(runtime, length), total = new_array(runtime, 1);
  Stopwatch watch = stopwatch(LARGE_RUNS);
  while (next_run(&watch)) {
    for (int i = 0; i < REDUCTIONS; i++)
      runtime.queue.submit([&](sycl::handler &h) {
        auto in = values.get_access(h, sycl::read_only);
        auto from_zero = sycl::property::reduction::initialize_to_identity{};
        auto sum = sycl::reduction(total, h, sycl::plus<float>{}, from_zero);
        h.parallel_for(sycl::range{length}, sum, [=](Index i, auto &partial) { partial += in[i]; });
      });
    EXPECT(array_holds(total, length * INITIAL));
  }
  return median_us(&watch) / REDUCTIONS;
}

static double stream(Sycl &runtime) {
  size_t length = large_length(on_gpu(runtime));
  Array a = new_array(runtime, length), b = new_array(runtime, length), c = new_array(runtime, length);
  int rounds = 0;
  Stopwatch watch = stopwatch(LARGE_RUNS);
  while (next_run(&watch)) {
    for (int i = 0; i < STREAM_ROUNDS; i++, rounds++) {
      runtime.map(length, c, [](float a) { return a; }, a);
      runtime.map(length, b, [](float c) { return 0.4f * c; }, c);
      runtime.map(length, c, [](float a, float b) { return a + b; }, a, b);
      runtime.map(length, a, [](float b, float c) { return b + 0.4f * c; }, b, c);
    }
    runtime.wait();
  }
  EXPECT(array_holds(a, stream_result(rounds)));
  return median_us(&watch) / STREAM_ROUNDS;
}

int main(int argc, char **argv) {
  const Workload workloads[] = {
      {"chain", on_better_queue<chain>},
      {"independent", on_better_queue<independent>},
      {"stencil", on_better_queue<stencil>},
      {"temporaries", on_better_queue<temporaries>},
      {"roundtrip", on_better_queue<roundtrip>},
      {"host_task", on_better_queue<host_task>},
      {"usm_chain", usm_chain},
      {"triad_16M", on_better_queue<triad<large_length>>},
      {"triad_16M_prime", on_better_queue<triad<prime_length>>},
      {"reduce_16M", on_better_queue<reduce>},
      {"stream", on_better_queue<stream>},
  };
  printf("# DPC++ %d on %s\n", __INTEL_LLVM_COMPILER, sycl::device{}.get_info<sycl::info::device::name>().c_str());
  run_workloads(workloads, std::size(workloads), argc, argv);
}
