// What the ops along a dim have in common.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "inputs/families/families.h"

namespace lastbit::accuracy {
namespace {

using Inputs = std::vector<std::vector<double>>;

std::vector<double> running_peaks(const Inputs& inputs) {
  std::vector<double> peaks;
  double peak = -kInfinity;
  for (const double x : inputs[0]) peaks.push_back(peak = std::max(peak, x));
  return peaks;
}

std::vector<double> gaps(const Inputs& inputs) {
  std::vector<double> places = inputs[0];
  const double peak = running_peaks(inputs).back();
  for (double& x : places) x -= peak;
  return places;
}

std::vector<EdgeCase> real_cases() {
  return {{"empty", {{}}},
          {"one element", {{1.5}}},
          {"a dominant element", {{0, -20}}},
          {"exp overflows", {{800, 799}}},
          {"exp underflows", {{-800, -801}}},
          {"a large offset", {{3e4, 3e4}}},
          {"some masked", {{-kInfinity, 0, 1}}},
          {"all masked", {{-kInfinity, -kInfinity}}},
          {"+inf", {{0, kInfinity, 1}}},
          {"both infinities", {{kInfinity, -kInfinity}}},
          {"NaN", {{0, kNaN, kInfinity}}}};
}

std::vector<EdgeCase> complex_cases() {
  return {{"empty", {{}}},
          {"the phase wraps", {{{0, 0}, {0, 7}}}},
          {"a huge phase", {{{0, 1e20}, {0, 1}}}},
          {"exp overflows", {{{800, 1}, {799, 2}}}},
          {"only real -inf", {{{-kInfinity, 4}, {-kInfinity, kInfinity}}}},
          {"masked, any phase", {{{-kInfinity, kInfinity}, {1.2, 2.1}}}},
          {"+inf, one phase", {{{kInfinity, 1}, {kInfinity, 1}}}},
          {"+inf, one quadrant", {{{kInfinity, 0}, {kInfinity, 1}}}},
          {"+inf, cosines conflict", {{{kInfinity, 1}, {kInfinity, 3}, {0, 0}}}},
          {"+inf, both conflict", {{{kInfinity, 1}, {kInfinity, 4}}}},
          {"+inf, infinite phase", {{{kInfinity, kInfinity}}}},
          {"finite, infinite phase", {{{1, kInfinity}, {kInfinity, 0}}}},
          {"NaN", {{{0, 0}, {-kInfinity, kNaN}}}}};
}

}  // namespace

std::vector<Family> row_families() {
  return joined({{real_edge_cases(real_cases()), complex_edge_cases(complex_cases())},
                 magnitude_families(),
                 logit_families(),
                 phase_families(),
                 special_value_families(),
                 chart_families(),
                 layout_families(),
                 {long_batch(-kInfinity)}});
}

Axis running_sum(std::string label) {
  return {std::move(label), [](const Inputs& inputs) {
            std::vector<double> sums = inputs[0];
            std::partial_sum(sums.begin(), sums.end(), sums.begin());
            return sums;
          }};
}

Axis gap_below_peak() { return {"input minus its row's maximum", gaps}; }
Axis running_peak(std::string label) { return {std::move(label), running_peaks}; }

}  // namespace lastbit::accuracy
