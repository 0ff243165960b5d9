#include "statistics.h"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/normal.hpp>
#include <cmath>
#include <limits>
#include <map>
#include <stdexcept>

namespace lastbit::perf {

// Each draw falls below the true median with chance 1/2. If k of n have, the likelihood ratio of a
// uniform prior on that chance against 1/2 is 1 / ((n + 1) P(k)), for the binomial P. That is a
// martingale of mean 1, so by Ville's inequality it ever reaches 1 / risk with chance at most risk.
RatioInterval median_interval(std::vector<double> ratios, double risk) {
  const auto is_ratio = [](double ratio) { return ratio > 0 && std::isfinite(ratio); };
  if (ratios.empty() || !std::ranges::all_of(ratios, is_ratio) || !(risk > 0 && risk < 1)) {
    throw std::invalid_argument("an interval needs positive ratios, and a risk between 0 and 1");
  }
  std::ranges::sort(ratios);
  const std::size_t count = ratios.size();
  const auto draws = static_cast<double>(count);
  const boost::math::binomial below(draws, 0.5);
  std::size_t rejected = 0;
  while ((draws + 1) * pdf(below, static_cast<double>(rejected)) <= risk) ++rejected;

  const double median = std::sqrt(ratios[(count - 1) / 2] * ratios[count / 2]);
  if (rejected == 0) return {0, median, std::numeric_limits<double>::infinity()};
  return {ratios[rejected - 1], median, ratios[count - rejected]};
}

double mann_whitney(std::span<const double> first, std::span<const double> second) {
  if (first.empty() || second.empty()) throw std::invalid_argument("a sample is empty");
  std::map<double, std::pair<double, double>> counts;
  for (const double x : first) ++counts[x].first;
  for (const double x : second) ++counts[x].second;

  double wins = 0;
  double beaten = 0;
  double ties = 0;
  for (const auto& [value, count] : counts) {
    wins += count.first * (beaten + count.second / 2);
    beaten += count.second;
    const double tied = count.first + count.second;
    ties += tied * (tied * tied - 1);
  }
  const auto pairs = static_cast<double>(first.size() * second.size());
  const auto all = static_cast<double>(first.size() + second.size());
  const double excess = std::fabs(wins - pairs / 2) - 0.5;
  if (excess <= 0) return 1;
  const double spread = std::sqrt(pairs / 12 * (all + 1 - ties / (all * (all - 1))));
  return 2 * cdf(complement(boost::math::normal(), excess / spread));
}

}  // namespace lastbit::perf
