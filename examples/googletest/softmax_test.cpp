#include <gtest/gtest-spi.h>
#include <lastbit/gtest.h>

#include <algorithm>
#include <cmath>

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
