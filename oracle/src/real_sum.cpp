#include "real_sum.h"

#include <algorithm>

#include "bulk_sum.h"

namespace lastbit::oracle {

RealSum RealSum::of_row(const Row& row, std::vector<Interval>* terms, std::size_t input) {
  RealSum sum;
  if (row.length() == 0) return sum;
  std::size_t top = 0;
  for (std::size_t i = 1; i < row.length(); ++i) {
    if (row.real(i, input) > row.real(top, input)) top = i;
  }
  sum.add(row.real(top, input));
  if (terms == nullptr && row.suits_bulk_sum() && sum.is_finite()) {
    std::vector<double> values(row.length());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = row.real(i, input);
    if (std::none_of(values.begin(), values.end(), [](double x) { return std::isnan(x); })) {
      sum.rest_ = bulk_exp_sum(values, top);
      return sum;
    }
  }
  for (std::size_t i = 0; i < row.length(); ++i) {
    Interval term = i == top ? Interval(1) : sum.add(row.real(i, input));
    if (terms != nullptr) terms->push_back(std::move(term));
  }
  return sum;
}

Interval RealSum::add(double x) {
  if (std::isnan(peak_) || x == -std::numeric_limits<double>::infinity()) return 0;
  if (!std::isfinite(x) || !is_finite()) {
    if (std::isnan(x) || x > peak_) peak_ = x;
    return 1;
  }
  if (x > peak_) {
    rest_ = (rest_ + 1) * exp(Interval(peak_) - x);
    peak_ = x;
    return 1;
  }
  Interval term = exp(Interval(x) - peak_);
  rest_ = rest_ + term;
  return term;
}

Reference RealSum::log(const Row& row) const {
  return is_finite() ? row.enclose(log1p(rest_) + peak_, std::fabs(peak_)) : non_finite(peak_);
}

}  // namespace lastbit::oracle
