#include <gtest/gtest-spi.h>
#include <lastbit/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace {

using lastbit::testing::Array;
using lastbit::testing::IsAccurate;

// The kernel under test. It loses the small terms beside a dominant one.
std::vector<float> log_softmax(std::vector<float> row) {
  const float peak = *std::max_element(row.begin(), row.end());
  float sum = 0;
  for (const float x : row) sum += std::exp(x - peak);
  for (float& x : row) x = x - peak - std::log(sum);
  return row;
}

TEST(LogSoftmax, IsAccurateOnCloseLogits) {
  const std::vector<float> x = {0.5, 0.25, 1};
  const std::vector<float> y = log_softmax(x);
  EXPECT_THAT(y, IsAccurate("log_softmax", {x}, 2, {.dim = {0}}));
  EXPECT_THAT(Array(y, {3, 1}), IsAccurate("log_softmax", {Array(x, {3, 1})}, 2, {.dim = {0}}));
}

TEST(LogSoftmax, WithNoBudgetIsHeldToTheUsualFormula) {
  const std::vector<float> x = {0, -20};
  std::vector<float> y = log_softmax(x);
  EXPECT_THAT(y, IsAccurate("log_softmax", {x}, {.dim = {0}}));
  y[1] *= 1.0001F;
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(y, IsAccurate("log_softmax", {x}, {.dim = {0}})),
                          "over noise in 1 of 2 outputs");
}

TEST(LogSoftmax, InBFloat16FailsIfSixPercentOff) {
  const auto upper_halves = [](const std::vector<float>& values, float factor) {
    std::vector<std::uint16_t> halves;
    for (float value : values) {
      std::uint32_t bits = 0;
      std::memcpy(&bits, &(value *= factor), sizeof bits);
      halves.push_back(static_cast<std::uint16_t>(bits >> 16));
    }
    return halves;
  };
  const auto view = [](const std::vector<std::uint16_t>& halves) {
    return Array(halves.data(), lastbit::DType::bfloat16, {4});
  };
  const std::vector<float> logits = {0.5, -1, 2, 1.75};
  const auto x = upper_halves(logits, 1);
  const auto is_accurate = IsAccurate("log_softmax", {view(x)}, {.dim = {0}});
  EXPECT_THAT(view(upper_halves(log_softmax(logits), 1)), is_accurate);
  EXPECT_THAT(view(upper_halves(log_softmax(logits), 1.06F)), ::testing::Not(is_accurate));
}

TEST(LogSoftmax, FailsOnADominantLogitAndSaysWhere) {
  const std::vector<float> x = {0, -20};
  EXPECT_NONFATAL_FAILURE(
      EXPECT_THAT(log_softmax(x), IsAccurate("log_softmax", {x}, 2, {.dim = {0}})),
      "  input       [0, -20]\n"
      "              [0x0p+0, -0x1.4p+4]\n"
      "  index       (0,)\n"
      "  got         0  (0x0p+0)\n"
      "  exact       -2.0611536204e-09  (-0x1.1b48655a8p-29)\n"
      "  error       9282611 ULP");
}

TEST(LogSoftmax, ABudgetThatZerosWouldMeetDecidesNothing) {
  const std::vector<float> x = {0, -20};
  EXPECT_NONFATAL_FAILURE(
      EXPECT_THAT(log_softmax(x), IsAccurate("log_softmax", {x}, 1.68e7, {.dim = {0}})),
      "zeros would have passed");
}

TEST(LogSoftmax, AShapeThatDoesNotFitItsVectorIsRefused) {
  const std::vector<float> x = {0, 1};
  EXPECT_THROW(lastbit::testing::check("exp", x, {Array(x, {3})}, 2), std::invalid_argument);
}

}  // namespace
