// A Google Benchmark program. Benchmarks are named op/workload/dtype/size/threads/subject.
#include <benchmark/benchmark.h>

#include <cstring>
#include <map>
#include <set>

#include "core/nest.h"
#include "core/text.h"
#include "cpu/parallel.h"
#include "naive/subject.h"
#include "workloads.h"

namespace lastbit::perf {
namespace {

struct Size {
  const char* name;
  std::int64_t real_elements;
  std::int64_t complex_elements;
};

constexpr Size kSizes[] = {{"cache", 1 << 16, 1 << 14}, {"large", 10'000'000, 1'000'000}};

struct Buffers {
  Call call;
  Tensor out;
};

std::int64_t bytes(const Tensor& tensor) { return tensor.numel() * item_size(tensor.dtype()); }

// The bandwidth ceiling: the first input, moved to a buffer of its size.
void copy(const Call& call, const Tensor& out) {
  constexpr std::int64_t kBlock = 1 << 18;
  const std::int64_t total = bytes(out);
  cpu::parallel_for(divide_up(total, kBlock), kBlock, [&](std::int64_t block) {
    const std::int64_t at = block * kBlock;
    std::memcpy(out.data() + at, call.inputs[0].data() + at,
                static_cast<std::size_t>(std::min(kBlock, total - at)));
  });
}

// All subjects of a workload share its buffers, so none gains from where they happen to lie.
const Buffers& buffers(const Workload& workload, DType dtype, std::int64_t elements) {
  static std::map<std::string, Buffers> made;
  static std::string family;
  // Only one op and dtype is kept at a time, which bounds the memory.
  if (const std::string wanted = text(workload.op, name(dtype)); wanted != family) {
    made.clear();
    family = wanted;
  }
  const std::string key = text(workload.name, elements);
  if (!made.contains(key)) {
    const Call call = workload.make(dtype, elements);
    const Tensor out = Tensor::empty(call.inputs[0].shape(), dtype);
    std::memset(out.data(), 0, static_cast<std::size_t>(bytes(out)));
    made.emplace(key, Buffers{call, out});
  }
  return made.at(key);
}

void measure(benchmark::State& state, const Buffers& data, const Subject& subject) {
  const Call& call = data.call;
  const bool is_copy = subject.name == "copy";
  const Tensor out =
      is_copy ? data.out : Tensor::view(data.out.data(), data.out.dtype(), output_shape(call));
  for ([[maybe_unused]] const auto iteration : state) {
    subject.run(call, out);
    benchmark::ClobberMemory();
  }
  std::int64_t moved = bytes(out);
  for (std::size_t i = 0; i < (is_copy ? 1 : call.inputs.size()); ++i)
    moved += bytes(call.inputs[i]);
  state.counters["elements"] = static_cast<double>(call.inputs[0].numel());
  state.counters["bytes"] = static_cast<double>(moved);
}

void register_workload(const Workload& workload, DType dtype, const std::set<int>& thread_counts) {
  std::vector<Subject> all = subjects(workload.op);
  all.push_back({"copy", "", copy});
  for (const Size& size : kSizes) {
    const std::int64_t elements = is_complex(dtype) ? size.complex_elements : size.real_elements;
    for (const int threads : thread_counts) {
      for (const Subject& subject : all) {
        const std::string title = text(workload.op, '/', workload.name, '/', name(dtype), '/',
                                       size.name, '/', threads, '/', subject.name);
        const auto body = [=](benchmark::State& state) {
          set_num_threads(threads);
          measure(state, buffers(workload, dtype, elements), subject);
        };
        benchmark::RegisterBenchmark(title.c_str(), body)->UseRealTime();
      }
    }
  }
}

}  // namespace
}  // namespace lastbit::perf

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  const std::set<int> thread_counts = {1, lastbit::get_num_threads()};
  for (const auto& workload : lastbit::perf::workloads()) {
    for (const lastbit::DType dtype : lastbit::kDTypes) {
      if (!lastbit::signature(workload.op).accepts(dtype)) continue;
      lastbit::perf::register_workload(workload, dtype, thread_counts);
    }
  }
  const std::size_t ran = benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return ran == 0 ? 2 : 0;
}
