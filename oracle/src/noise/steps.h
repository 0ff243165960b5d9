// Arithmetic that carries, beside each value, the variance of an honest implementation's error.
// Real is double, or long double for float64, so that no variance leaves its range.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "oracle/oracle.h"

namespace lastbit::oracle::usual {

template <class Real>
struct Noisy {
  Real value = 0;
  Real variance = 0;
  /// As Noise::overflows.
  bool overflows = false;
};

template <class Real>
Real squared(Real x) {
  return x * x;
}

/// The numbers of one format.
template <class Real>
struct Grid {
  explicit Grid(const Format& format)
      : roundoff(std::ldexp(Real(1), -format.precision)),
        least_normal(std::ldexp(Real(1), format.min_exponent)),
        least(2 * roundoff * least_normal),
        largest(
            std::ldexp(1 - (format.has_infinities ? 1 : 2) * roundoff, format.max_exponent + 1)),
        is_float8(format.is_float8()) {}

  [[nodiscard]] Real spacing_at(Real x) const {
    return std::ldexp(2 * roundoff, std::ilogb(std::max(std::fabs(x), least_normal)));
  }

  Real roundoff;
  Real least_normal;
  Real least;
  Real largest;
  bool is_float8;
};

/// What x loses when it is rounded to a multiple of `spacing`, which is a power of two. Their ratio
/// must be well below 1 over Real's epsilon.
template <class Real>
Real lost_to(Real x, Real spacing) {
  const Real shift = spacing * (Real(1.5) / std::numeric_limits<Real>::epsilon());
  return x - ((x + shift) - shift);
}

/// The steps of a formula whose result has some format. They work in float32, or in float64.
template <class Real>
class Steps {
 public:
  using Number = Noisy<Real>;

  explicit Steps(const Format& result)
      : stored_(result.is_float8() ? kBFloat16 : result),
        working_(result.precision > kFloat32.precision ? result : kFloat32),
        vanishing_(2 * std::log(working_.least)) {}

  [[nodiscard]] const Grid<Real>& working() const { return working_; }

  /// The variance of one rounding. A subnormal value may be flushed.
  [[nodiscard]] Real rounding(Real value) const {
    const Real size = std::fabs(value);
    if (size >= working_.least_normal) return squared(working_.roundoff * size);
    return squared(std::clamp(working_.least, size / 2, size));
  }

  /// An infinity or NaN comes from the inputs, and has no error.
  [[nodiscard]] Number rounded(Real value, Real variance = 0, bool overflows = false) const {
    if (!std::isfinite(value)) return {value, 0, overflows};
    const Real headroom = working_.largest - std::fabs(value);
    const bool may_overflow =
        headroom < 0 || (headroom < std::fabs(value) && squared(headroom) < 16 * variance);
    return {value, variance + rounding(value), overflows || may_overflow};
  }

  /// A value that is kept in the result's own format between two steps. Kernels keep none in
  /// float8, but may use 16 bits for it.
  [[nodiscard]] Number stored(Number a) const {
    if (stored_.roundoff == working_.roundoff || !std::isfinite(a.value)) return a;
    const Real size = std::fabs(a.value);
    a.variance += squared(stored_.roundoff * size + std::min(stored_.least, size));
    return a;
  }

  [[nodiscard]] Number sum(const Number& a, const Number& b) const {
    return rounded(a.value + b.value, a.variance + b.variance, a.overflows || b.overflows);
  }

  [[nodiscard]] Number difference(const Number& a, const Number& b) const {
    return sum(a, {-b.value, b.variance, b.overflows});
  }

  /// An infinity times a factor that may have underflowed can be NaN.
  [[nodiscard]] Number product(const Number& a, const Number& b) const {
    const bool may_be_nan = std::isinf(std::max(std::fabs(a.value), std::fabs(b.value))) &&
                            std::min(std::fabs(a.value), std::fabs(b.value)) < stored_.least_normal;
    return rounded(a.value * b.value, a.variance * squared(b.value) + b.variance * squared(a.value),
                   a.overflows || b.overflows || may_be_nan);
  }

  [[nodiscard]] Number quotient(const Number& a, const Number& b) const {
    const Real value = a.value / b.value;
    return rounded(value, (a.variance + b.variance * squared(value)) / squared(b.value),
                   a.overflows || b.overflows);
  }

  [[nodiscard]] Number log(const Number& a) const {
    return rounded(std::log(a.value), a.variance / squared(a.value), a.overflows);
  }

  /// An exponent that is uncertain by more than 1 can give any power at all, unless every such
  /// power is 0.
  [[nodiscard]] Number exp(const Number& a) const {
    if (a.value < vanishing_ && a.variance < squared(a.value / 32)) return {};
    const Real value = std::exp(a.value);
    return rounded(value, std::min(a.variance, Real(1)) * squared(value),
                   a.overflows || a.variance > 1);
  }

 private:
  Grid<Real> stored_;
  Grid<Real> working_;
  /// Below this exponent, no factor brings a power back into range.
  Real vanishing_;
};

}  // namespace lastbit::oracle::usual
