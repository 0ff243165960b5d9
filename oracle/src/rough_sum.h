// What the screens of sums are made of. Errors are in units of epsilon, which is at least one ULP,
// and assume that the C library's exp and log1p are within one ULP.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "oracle/screen.h"

namespace lastbit::oracle {

template <class Real>
inline constexpr Real kEpsilon = std::numeric_limits<Real>::epsilon();

/// What a + b loses when it is rounded to `sum`. Exact.
template <class Real>
Real lost_in_sum(Real a, Real b, Real sum) {
  const Real b_part = sum - a;
  return (a - (sum - b_part)) + (b - b_part);
}

/// A sum of terms of one sign, within 1 epsilon for up to 2^26 of them.
template <class Real>
class CompensatedSum {
 public:
  void add(Real term) {
    const Real sum = sum_ + term;
    lost_ += lost_in_sum(sum_, term, sum);
    sum_ = sum;
  }

  [[nodiscard]] Real value() const { return sum_ + lost_; }

 private:
  Real sum_ = 0;
  Real lost_ = 0;
};

/// exp(x - peak) for x <= peak, within 1.5 epsilon. NaN if either is.
template <class Real>
Real shifted_exp(Real x, Real peak) {
  const Real gap = x - peak;
  const Real term = std::exp(gap);
  return term == 0 ? 0 : term + term * lost_in_sum(x, -peak, gap);
}

/// A row's sum of exponentials, as exp(peak) * (1 + rest), with rest within 2.5 epsilon.
template <class Real>
struct RoughSum {
  Real peak;
  Real rest;

  /// Calls keep(i, exp(row[i] - peak)) for each element of a row that is not empty.
  template <class Keep>
  static RoughSum of(std::span<const double> row, Keep keep) {
    const std::size_t top = std::max_element(row.begin(), row.end()) - row.begin();
    CompensatedSum<Real> rest;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const Real term = shifted_exp<Real>(row[i], row[top]);
      keep(i, term);
      if (i != top) rest.add(term);
    }
    return {row[top], rest.value()};
  }

  static RoughSum of(std::span<const double> row) {
    return of(row, [](std::size_t, Real) {});
  }

  /// Otherwise the row is left to the oracle, which has the rules for special values.
  [[nodiscard]] bool is_finite() const { return std::isfinite(peak) && std::isfinite(rest); }

  /// The logarithm of the sum, given the error of `rest`.
  [[nodiscard]] Estimate<Real> log(Real rest_error = 2.5) const {
    if (!is_finite()) return {};
    const Real excess = std::log1p(rest);
    const Real value = peak + excess;
    const Real error = (rest_error + 2) * excess + std::fabs(value);
    return {value, error * kEpsilon<Real>, std::fabs(peak)};
  }
};

}  // namespace lastbit::oracle
