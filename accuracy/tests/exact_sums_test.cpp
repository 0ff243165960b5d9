#include "cancelling_sums.h"
#include "lastbit/ops.h"

namespace lastbit::accuracy {
namespace {

using testing::bits_of;

class ExactSums : public ::testing::TestWithParam<Kernel> {};

TEST_P(ExactSums, AreRightOnEveryTargetAndInPlace) {
  for (const Call& call : cancelling_calls(GetParam().first, GetParam().second)) {
    SCOPED_TRACE(to_string(call.inputs[0].shape()));
    const Tensor result = run(call);
    expect_exact(call, result);
    for (const Target target : kTargets) {
      if (!is_available(target)) continue;
      EXPECT_TRUE(bits_of(run(call, {}, target)) == bits_of(result)) << name(target);
    }
    if (call.op != "cumsum") continue;
    EXPECT_TRUE(bits_of(run(call, call.inputs[0])) == bits_of(result));
  }
}

INSTANTIATE_TEST_SUITE_P(Cancelling, ExactSums, ::testing::ValuesIn(sum_kernels()), kernel_name);

template <class T>
T sum_of(std::vector<T> terms, const char* op = "sum") {
  const DType dtype = sizeof(T) == 4 ? DType::float32 : DType::float64;
  const Tensor result = run({op, {Tensor::view(terms.data(), dtype, {std::ssize(terms)})}});
  return *reinterpret_cast<const T*>(result.data());
}

TEST(ExactSum, KeepsOnesBetweenHugeTerms) {
  std::vector<float> terms;
  for (int turn = 0; turn < 40; ++turn) terms.insert(terms.end(), {0x1p60F, 1, -0x1p60F});
  EXPECT_EQ(sum_of(terms), 40);
  EXPECT_EQ(sum_of(terms, "mean"), 1.0F / 3);
}

TEST(ExactSum, SpansTheWholeRangeOfAFormat) {
  constexpr double kTop = std::numeric_limits<double>::max();
  constexpr float kFloatTop = std::numeric_limits<float>::max();
  EXPECT_EQ(sum_of<double>({kTop, kTop, 0x1p-1074, -kTop, -kTop}), 0x1p-1074);
  EXPECT_EQ(sum_of<float>({kFloatTop, kFloatTop, -0x1p-149F, -kFloatTop, -kFloatTop}), -0x1p-149F);
  EXPECT_EQ(sum_of(std::vector(5'000, kTop), "mean"), kTop);
  EXPECT_EQ(sum_of(std::vector(5'000, -kTop)), -INFINITY);
  EXPECT_EQ(sum_of<double>({kTop, kTop, -INFINITY}), -INFINITY);
}

}  // namespace
}  // namespace lastbit::accuracy
