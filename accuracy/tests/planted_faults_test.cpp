// The harness must catch each kind of fault, planted in a kernel that is otherwise right.
#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <cstring>
#include <span>

#include "kernels.h"

namespace lastbit::accuracy {
namespace {

using Sabotage = std::function<void(const Call&, std::span<float>)>;
using Faults = std::map<std::string, std::int64_t>;

// Cases 0, 3, 6 and so on of a soft_margin_loss family have a result for each element.
Summary run_with(const std::string& family, std::int64_t index, const Sabotage& sabotage) {
  const auto kernel = [&](const Call& call, const Tensor& out) {
    run(call, out);
    sabotage(call, {reinterpret_cast<float*>(out.data()), static_cast<std::size_t>(out.numel())});
  };
  return grade_all({"soft_margin_loss", DType::float32, family, 1, index, index + 1},
                   {{"planted", "", kernel}},
                   contract_budget("soft_margin_loss", DType::float32))[0];
}

Summary run_with(const Sabotage& sabotage) { return run_with("normal_100", 0, sabotage); }

TEST(Grading, PassesTheUntouchedKernel) {
  const Summary summary = run_with([](const Call&, std::span<float>) {});
  EXPECT_EQ(verdict(summary), Verdict::passed);
  EXPECT_EQ(summary.outputs, 600);
}

TEST(Grading, FindsOneOutputThatIsTwoUlpOffAndNamesIt) {
  float input = 0;
  const Summary summary = run_with("normal_1", 0, [&](const Call& call, std::span<float> y) {
    y[7] = std::nextafter(std::nextafter(y[7], INFINITY), INFINITY);
    input = reinterpret_cast<const float*>(call.inputs[0].data())[7];
  });
  EXPECT_EQ(summary.faults, (Faults{{"over_budget", 1}}));
  EXPECT_NEAR(summary.max_ulp, 2, 0.51);
  const Witness& worst = summary.witnesses.at("worst");
  EXPECT_EQ(worst.index, (Shape{3, 1}));
  EXPECT_EQ(worst.inputs.at("input"), std::vector{hex(input)});
  EXPECT_EQ(worst.family, "normal_1");
}

TEST(Grading, FindsFlushedSubnormalsAndNegativeZeros) {
  const Summary summary = run_with([](const Call&, std::span<float> y) {
    for (float& value : y) value = value < 0x1p-126F ? -0.0F : value;
  });
  EXPECT_GT(summary.faults.at("flushed_subnormal"), 0);
  EXPECT_GT(summary.faults.at("wrong_zero_sign"), 0);
  EXPECT_LT(summary.max_ulp, 0.51);
}

TEST(Grading, FindsAnUnwrittenOutputEvenWhereNaNIsRight) {
  const Subject idle{"idle", "", [](const Call&, const Tensor&) {}};
  for (const DType dtype : kDTypes) {
    const Summary summary =
        grade_all({"logcumsumexp", dtype, "special_tuples", 1, 0, 1}, {idle}, {})[0];
    EXPECT_EQ(summary.faults, (Faults{{"unwritten", summary.outputs}})) << name(dtype);
    EXPECT_EQ(verdict(summary), Verdict::failed);
  }
}

TEST(Grading, FindsAWritePastTheEnd) {
  EXPECT_EQ(run_with([](const Call&, std::span<float> y) { y.data()[y.size()] = 0; }).faults,
            (Faults{{"stray_write", 1}}));
}

TEST(Grading, FindsAChangedInput) {
  const Summary summary = run_with(
      [](const Call& call, std::span<float>) { std::memset(call.inputs[1].data(), 0, 4); });
  EXPECT_EQ(summary.faults, (Faults{{"changed_input", 1}}));
}

TEST(Grading, RecordsAnException) {
  const Summary summary =
      run_with([](const Call&, std::span<float>) { throw std::runtime_error("out of cheese"); });
  EXPECT_EQ(summary.witnesses.at("exception").message, "out of cheese");
  EXPECT_EQ(verdict(summary), Verdict::failed);
}

TEST(Grading, FindsAKernelThatIgnoresStrides) {
  const auto packed = [](const Call& call, const Tensor& out) {
    const Tensor result = run(call);
    const auto reversed = [](std::int64_t stride) { return stride < 0; };
    if (std::any_of(out.strides().begin(), out.strides().end(), reversed)) return;
    std::memcpy(out.data(), result.data(), static_cast<std::size_t>(4 * result.numel()));
  };
  const Summary summary =
      grade_all({"softmax", DType::float32, "strided", 1, 0, 40}, {{"packed", "", packed}},
                contract_budget("softmax", DType::float32))[0];
  EXPECT_GT(summary.faults.at("stray_write"), 0);
  EXPECT_GT(summary.faults.at("over_budget"), 0);
}

TEST(Grading, ChartsAnErrorInTheCellOfItsInput) {
  const auto kernel = [](const Call& call, const Tensor& out) {
    run(call, out);
    const auto* z = reinterpret_cast<const std::complex<float>*>(call.inputs[0].data());
    auto* y = reinterpret_cast<std::complex<float>*>(out.data());
    for (std::int64_t row = 0; row < out.numel(); ++row) {
      const std::complex<float> second = z[2 * row + 1];
      if (second.real() > 19 && second.imag() < -2.8F) y[row] += 1;
    }
  };
  const Summary summary =
      grade_all({"logsumexp", DType::complex64, "plane", 1, 0, 1}, {{"planted", "", kernel}},
                contract_budget("logsumexp", DType::complex64))[0];
  const Chart& chart = summary.charts.at(0);
  const auto bottom_right = static_cast<std::size_t>(chart.columns - 1);
  EXPECT_EQ(chart.remarks, (decltype(chart.remarks){{bottom_right, "over_budget"}}));
  EXPECT_NEAR(chart.ulps[bottom_right], 1 << 19, 2);
}

TEST(Grading, CountsItsOutputsWithoutGradingThem) {
  for (const CaseRange& range : {CaseRange{"logsumexp", DType::complex64, "strided", 1, 0, 9},
                                 CaseRange{"cumsum", DType::float16, "long_batch", 1, 0, 1}}) {
    EXPECT_EQ(output_count(range), grade_all(range, {subjects(range.op)[0]}, {})[0].outputs);
  }
}

TEST(Grading, GivesTheSameFindingsHoweverItIsCut) {
  const auto part = [](std::int64_t first, std::int64_t end) {
    return grade_all({"softmax", DType::float16, "masked", 9, first, end}, subjects("softmax"),
                     contract_budget("softmax", DType::float16))
        .back();
  };
  Summary pieces = part(0, 3);
  pieces.merge(part(3, 8));
  const Summary whole = part(0, 8);
  EXPECT_DOUBLE_EQ(pieces.ulp_sum, whole.ulp_sum);
  EXPECT_DOUBLE_EQ(pieces.needed_sum, whole.needed_sum);
  pieces.ulp_sum = whole.ulp_sum;
  pieces.needed_sum = whole.needed_sum;
  EXPECT_EQ(pieces, whole);
}

}  // namespace
}  // namespace lastbit::accuracy
