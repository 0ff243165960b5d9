#pragma once

#include <cmath>
#include <limits>

#include "definition.h"

namespace lastbit::oracle {

/// The sum of exp(x) over the elements added so far, as exp(peak) * (1 + rest). The shift keeps it
/// inside even MPFR's exponent range, and leaving the 1 out keeps a tiny logarithm narrow.
class RealSum {
 public:
  /// The whole row, with its peak added first so that nothing is rescaled. If `terms` is given, it
  /// receives exp(x - peak) for every element of a row that is_finite().
  static RealSum of_row(const Row& row, std::vector<Interval>* terms = nullptr,
                        std::size_t input = 0);

  /// Returns exp(x - peak), after any change of peak, if the sum is_finite().
  Interval add(double x);

  /// NaN once a NaN is added. The sum's logarithm is this too, unless it is finite.
  [[nodiscard]] double peak() const { return peak_; }
  [[nodiscard]] bool is_finite() const { return std::isfinite(peak_); }
  [[nodiscard]] const Interval& rest() const { return rest_; }

  /// The sum's logarithm, with its scale.
  [[nodiscard]] Reference log(const Row& row) const;

  /// What softmax and its relatives give for a row whose sum is not finite.
  [[nodiscard]] Reference undefined_weight() const {
    return {.kind = Reference::Kind::nan,
            .convention = peak_ > 0 ? Convention::infinite_logit : Convention::none};
  }

 private:
  double peak_ = -std::numeric_limits<double>::infinity();
  Interval rest_ = 0;
};

}  // namespace lastbit::oracle
