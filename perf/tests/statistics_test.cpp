#include "statistics.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace lastbit::perf {
namespace {

std::vector<double> one_to(int last) {
  std::vector<double> values(last);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

// (n + 1) / 2^n first falls below 1/1000 at n = 14.
TEST(MedianInterval, IsUnboundedUntilEnoughDraws) {
  const RatioInterval few = median_interval(one_to(13), 1e-3);
  EXPECT_EQ(few.low, 0);
  EXPECT_EQ(few.median, 7);
  EXPECT_EQ(few.high, INFINITY);
  const RatioInterval enough = median_interval(one_to(14), 1e-3);
  EXPECT_EQ(enough.low, 1);
  EXPECT_EQ(enough.high, 14);
}

// 101 C(100, k) / 2^100 is 0.00099 at k = 29, and 0.0023 at k = 30.
TEST(MedianInterval, NarrowsWithTheDrawsAndWidensWithTheConfidence) {
  const RatioInterval found = median_interval(one_to(100), 1e-3);
  EXPECT_EQ(found.low, 30);
  EXPECT_EQ(found.high, 71);
  EXPECT_LT(median_interval(one_to(100), 1e-4).low, found.low);
}

TEST(MedianInterval, KeepsItsRiskWhenLookedAtAfterEveryDrawOfAHeavyTail) {
  std::mt19937_64 random(1);
  std::cauchy_distribution<double> noise(0, 0.01);
  int misses = 0;
  for (int trial = 0; trial < 400; ++trial) {
    std::vector<double> ratios;
    for (bool missed = false; !missed && ratios.size() < 60; misses += missed ? 1 : 0) {
      ratios.push_back(std::exp(std::clamp(noise(random), -9.0, 9.0)));
      const RatioInterval found = median_interval(ratios, 0.1);
      missed = found.low > 1 || found.high < 1;
    }
  }
  EXPECT_GT(misses, 4);
  EXPECT_LT(misses, 40);
}

TEST(MedianInterval, RefusesWhatIsNoRatio) {
  EXPECT_THROW(median_interval({}, 0.01), std::invalid_argument);
  EXPECT_THROW(median_interval({1, NAN}, 0.01), std::invalid_argument);
  EXPECT_THROW(median_interval({1, 0}, 0.01), std::invalid_argument);
  EXPECT_THROW(median_interval({1}, 1), std::invalid_argument);
}

}  // namespace
}  // namespace lastbit::perf
