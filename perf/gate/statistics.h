// The statistics behind `lastbit gate`. docs/gate.md explains the method.
#pragma once

#include <span>
#include <vector>

namespace lastbit::perf {

struct RatioInterval {
  double low;
  double median;
  double high;
};

/// An interval for the median of the distribution that the ratios are independent draws from,
/// whatever its shape. The chance that it ever misses, over all the lengths that a growing sample
/// takes, is at most `risk`, so a caller may look after each draw and stop when it likes. With too
/// few draws it runs from 0 to infinity. Throws std::invalid_argument.
RatioInterval median_interval(std::vector<double> ratios, double risk);

/// The two-sided p-value of the Mann-Whitney U test, by the normal approximation with corrections
/// for ties and continuity. Throws std::invalid_argument if either sample is empty.
double mann_whitney(std::span<const double> first, std::span<const double> second);

}  // namespace lastbit::perf
