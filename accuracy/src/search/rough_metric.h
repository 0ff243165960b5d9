#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "metric/format.h"
#include "screening/screening.h"

namespace lastbit::accuracy {

/// The metric, roughly and quickly. It only steers.
class RoughMetric {
 public:
  RoughMetric(const Format& format, const std::optional<Budget>& budget)
      : largest_(largest(format)),
        least_normal_(least_normal(format)),
        spacing_(std::ldexp(1, 1 - format.precision)),
        overflows_to_nan_(!format.has_infinities),
        budget_(budget.value_or(unit_budget(format))) {}

  template <class Real>
  std::optional<Fault> suspicion(double got, Real exact) const {
    if (overflows_to_nan_ && std::isnan(got) && std::fabs(exact) > largest_) return {};
    if (std::isnan(got) || std::isnan(exact)) {
      return std::isnan(got) == std::isnan(exact) ? std::optional<Fault>() : Fault::wrong_class;
    }
    if (std::isinf(got) || std::fabs(exact) > largest_) {
      const bool both_overflow = std::fabs(got) >= largest_ && std::fabs(exact) >= largest_;
      return both_overflow && (got > 0) == (exact > 0) ? std::optional<Fault>()
                                                       : Fault::wrong_class;
    }
    if (got != 0 || std::fabs(exact) >= least_normal_) return {};
    const double least_subnormal = least_normal_ * spacing_;
    if (std::fabs(exact) > allowed_error(budget_, least_subnormal, 0.0))
      return Fault::flushed_subnormal;
    if (std::fabs(exact) > least_subnormal) return {};
    return std::signbit(got) == std::signbit(exact) ? std::optional<Fault>()
                                                    : Fault::wrong_zero_sign;
  }

  /// As Summary::tightness(). Both are finite in the format.
  template <class Real>
  double tightness(double got, const oracle::Estimate<Real>& exact, double noise) const {
    // Rounding to double may reach the next binade, which only understates the error.
    const auto bits = std::bit_cast<std::uint64_t>(static_cast<double>(exact.value));
    const Real binade =
        std::max(std::bit_cast<double>(bits & 0x7ff0'0000'0000'0000), least_normal_);
    const Real allowed = allowed_error<Real>(budget_, binade * spacing_, exact.scale, noise);
    return static_cast<double>(std::fabs(got - exact.value) / allowed);
  }

  [[nodiscard]] bool is_finite(long double x) const { return std::fabs(x) <= largest_; }

 private:
  double largest_;
  double least_normal_;
  double spacing_;
  bool overflows_to_nan_;
  Budget budget_;
};

}  // namespace lastbit::accuracy
