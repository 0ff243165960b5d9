// A Google Benchmark program whose times are not measured but given, as NAME=SECONDS in its
// arguments. In place of seconds, "error", "crash" and "hang" make that benchmark do so.
// SECONDS+EXTRA adds that to every 200,000th call of a process.
#include <benchmark/benchmark.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

int main(int argc, char** argv) {
  std::puts("a banner, as some programs print");
  benchmark::Initialize(&argc, argv);
  for (int i = 1; i < argc; ++i) {
    const std::string argument = argv[i];
    const std::string action = argument.substr(argument.rfind('=') + 1);
    const auto body = [action](benchmark::State& state) {
      if (action == "error") state.SkipWithError("<b>no</b> `input` | \x01 @you");
      if (action == "crash") std::abort();
      if (action == "hang") pause();
      char* rest = nullptr;
      const double seconds = std::strtod(action.c_str(), &rest);
      const double extra = std::strtod(rest, nullptr);
      static long calls = 0;
      for ([[maybe_unused]] const auto iteration : state) {
        state.SetIterationTime(seconds + (++calls % 200'000 == 0 ? extra : 0));
      }
    };
    benchmark::RegisterBenchmark(argument.substr(0, argument.rfind('=')).c_str(), body)
        ->UseManualTime();
  }
  benchmark::RunSpecifiedBenchmarks();
}
