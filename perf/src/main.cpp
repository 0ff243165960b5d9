// A Google Benchmark program. Benchmarks are named op/workload/dtype/size/threads/subject. An op's
// name as the last argument leaves out the others, whose thousands of names are slow to filter.
#include <benchmark/benchmark.h>

#include <set>

#include "core/text.h"
#include "cuda/runtime.h"
#include "fixture.h"

namespace lastbit::perf {
namespace {

// The GPU's size is far beyond any L2 cache, and makes the time of a launch negligible.
constexpr Size kCache{"cache", 1 << 16, 1 << 14, nullptr};
constexpr Size kLarge{"large", 10'000'000, 1'000'000, nullptr};
constexpr Size kGpu{"gpu", 1 << 28, 1 << 26, &kGpuMemory};

void measure(benchmark::State& state, const Fixture& fixture, const Subject& subject) {
  const Call& call = fixture.call;
  const bool is_copy = subject.name == kCopy;
  const Tensor out = is_copy ? fixture.space : fixture.output();
  const auto run = [&] { subject.run(call, out); };
  // A GPU loads each kernel, and fills its memory pool, on first use.
  if (out.device().is_cuda()) cuda::seconds_on_device(out.device(), run);
  for ([[maybe_unused]] const auto iteration : state) {
    if (out.device().is_cuda()) {
      state.SetIterationTime(cuda::seconds_on_device(out.device(), run));
    } else {
      run();
      benchmark::ClobberMemory();
    }
  }
  std::int64_t moved = out.nbytes();
  for (const Tensor& input : is_copy ? std::vector{out} : call.inputs) moved += input.nbytes();
  state.counters["elements"] = static_cast<double>(primary_of(call).numel());
  state.counters["bytes"] = static_cast<double>(moved);
}

void register_size(const Workload& workload, DType dtype, const Size& size, int threads) {
  std::vector<Subject> all = subjects(workload.op);
  all.push_back(copy_subject(size.memory));
  for (const Subject& subject : all) {
    if (subject.memory != size.memory) continue;
    const std::string title = text(workload.op, '/', workload.name, '/', name(dtype), '/',
                                   size.name, '/', threads, '/', subject.name);
    auto* added = benchmark::RegisterBenchmark(title.c_str(), [=](benchmark::State& state) {
      set_num_threads(threads);
      measure(state, fixture(workload, dtype, size), subject);
    });
    size.memory == nullptr ? added->UseRealTime() : added->UseManualTime();
  }
}

void register_all(std::string_view only_op) {
  const std::set<int> thread_counts = {1, get_num_threads()};
  for (const Workload& workload : workloads()) {
    if (!only_op.empty() && workload.op != only_op) continue;
    for (const DType dtype : kDTypes) {
      if (!signature(workload.op).accepts(dtype)) continue;
      for (const Size& size : {kCache, kLarge}) {
        for (const int threads : thread_counts) register_size(workload, dtype, size, threads);
      }
      if (!cuda::unavailable_reason()) register_size(workload, dtype, kGpu, 1);
    }
  }
}

}  // namespace
}  // namespace lastbit::perf

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  benchmark::Initialize(&argc, argv);
  const char* only_op = argc > 1 && argv[argc - 1][0] != '-' ? argv[--argc] : "";
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  // For these three alone, Google Benchmark takes a time quadratic in the number of benchmarks.
  const std::string filter = benchmark::GetBenchmarkFilter();
  if (filter.empty() || filter == "." || filter == "all") benchmark::SetBenchmarkFilter("^.");
  lastbit::perf::register_all(only_op);
  const std::size_t ran = benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return ran == 0 ? 2 : 0;
}
