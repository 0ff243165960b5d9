#include "workloads.h"

#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "inputs.h"

namespace lastbit::perf {
namespace {

TEST(Completeness, EveryKernelHasABenchmark) {
  std::set<std::string> timed;
  for (const Workload& workload : workloads()) timed.insert(workload.op);
  for (const Signature& op : signatures()) EXPECT_TRUE(timed.contains(op.name)) << op.name;
}

TEST(Workloads, MakeValidCallsOfTheSizeAskedFor) {
  for (const Workload& workload : workloads()) {
    const Call call = workload.make(DType::float32, 4096);
    EXPECT_EQ(call.op, workload.op);
    EXPECT_EQ(primary_of(call).numel(), 4096) << workload.name;
    EXPECT_TRUE(std::isfinite(*reinterpret_cast<const float*>(run(call).data()))) << workload.name;
  }
}

TEST(Inputs, AreStandardNormalToTheirEnd) {
  constexpr std::int64_t kCount = 300'000;
  const Tensor tensor = normal({kCount}, DType::complex128);
  const auto* values = reinterpret_cast<const double*>(tensor.data());
  double squares = 0;
  for (std::int64_t i = kCount; i < 2 * kCount; ++i) squares += values[i] * values[i];
  EXPECT_NEAR(squares / kCount, 1, 0.02);
}

}  // namespace
}  // namespace lastbit::perf
