// Ten microbenchmarks, each bound by another part of the machine, for `lastbit gate --calibrate`.
// After Google Benchmark's flags, the arguments NAME PERCENT give one of them that much more work.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

namespace {

using benchmark::DoNotOptimize;

// An iteration is this many equal steps, so a slowdown can be planted to a tenth of a percent.
constexpr int kSteps = 1000;

std::vector<std::uint32_t> shuffled(std::size_t count) {
  std::vector<std::uint32_t> values(count);
  std::iota(values.begin(), values.end(), 0);
  std::shuffle(values.begin(), values.end(), std::minstd_rand());
  return values;
}

auto integer_chain() {
  return [state = std::uint64_t{1}]() mutable {
    for (int i = 0; i < 16; ++i) state = (state ^ (state >> 29)) * 0x9e3779b97f4a7c15 + 1;
    return state;
  };
}

auto division_chain() {
  return [x = 1.0]() mutable {
    for (int i = 0; i < 4; ++i) x = 1 + 1 / x;
    return x;
  };
}

auto vector_arithmetic() {
  return [values = std::vector<float>(256, 1)]() mutable {
    for (float& x : values) x = 0.5F * x + 1;
    return values.data();
  };
}

auto libm_calls() {
  return [x = 0.5]() mutable { return x = std::log(1 + std::exp(-x)); };
}

auto copy_in_cache() {
  return [from = std::vector<char>(4096), to = std::vector<char>(4096)]() mutable {
    return std::memcpy(to.data(), from.data(), from.size());
  };
}

auto streaming_sum() {
  return [values = std::vector<std::uint32_t>(1 << 16, 1), at = std::size_t{0}]() mutable {
    at = (at + 256) % values.size();
    return std::accumulate(&values[at], &values[at] + 256, std::uint32_t{0});
  };
}

auto pointer_chase() {
  const std::vector<std::uint32_t> order = shuffled(4096);
  std::vector<std::uint32_t> next(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) next[order[i]] = order[(i + 1) % order.size()];
  return [next, at = std::uint32_t{0}]() mutable {
    for (int i = 0; i < 16; ++i) at = next[at];
    return at;
  };
}

auto small_sort() {
  return [source = shuffled(12), values = std::array<std::uint32_t, 12>()]() mutable {
    std::ranges::copy(source, values.begin());
    std::ranges::sort(values);
    return values.data();
  };
}

auto hash_lookups() {
  std::unordered_map<std::uint32_t, std::uint32_t> next;
  for (const std::uint32_t key : shuffled(512)) next[key] = (5 * key + 1) % 512;
  return [next, key = std::uint32_t{0}]() mutable { return key = next.at(next.at(key)); };
}

auto allocation() {
  return [] { return std::make_unique<std::array<char, 200>>(); };
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  benchmark::Initialize(&argc, argv);
  if (argc != 3 && benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;

  const auto add = [&](const std::string& name, auto make_step) {
    const double percent = argc == 3 && name == argv[1] ? std::stod(argv[2]) : 0;
    const long steps = std::lround(kSteps * (1 + percent / 100));
    benchmark::RegisterBenchmark(name.c_str(), [=](benchmark::State& state) {
      auto step = make_step();
      for ([[maybe_unused]] const auto iteration : state) {
        for (long i = 0; i < steps; ++i) {
          auto result = step();
          DoNotOptimize(result);
          benchmark::ClobberMemory();
        }
      }
    });
  };
  add("integer_chain", integer_chain);
  add("division_chain", division_chain);
  add("vector_arithmetic", vector_arithmetic);
  add("libm_calls", libm_calls);
  add("copy_in_cache", copy_in_cache);
  add("streaming_sum", streaming_sum);
  add("pointer_chase", pointer_chase);
  add("small_sort", small_sort);
  add("hash_lookups", hash_lookups);
  add("allocation", allocation);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
