// var and std. Deviations are taken exactly, from the point of the row's range that is nearest 0.
// The sum of their squares then exceeds the result by at most a factor of 2n, which twofold sums
// absorb, and equal elements give exactly 0.
#pragma once

#include "core/plan.h"
#include "math/ranged.h"
#include "math/row_sums.h"
#include "ops/variance/variant.h"

LASTBIT_BEGIN_LANES

/// The least and the greatest element of a row, ignoring NaN.
struct Range {
  struct State {
    Real low;
    Real high;

    /// Scaling by 2^-exponent() keeps every square in range.
    [[nodiscard]] LASTBIT_INLINE Real exponent() const { return octave(max(abs(low), abs(high))); }
  };

  static LASTBIT_INLINE State identity() { return {kInfinity, -kInfinity}; }
  static LASTBIT_INLINE State merge(State a, State b) {
    return {min(b.low, a.low), max(b.high, a.high)};
  }
  static LASTBIT_INLINE State push(State range, Real x) { return merge(range, {x, x}); }
};

/// For formats of up to 32 bits, in sums that are at most 100 additions deep. Their errors come to
/// 2^-44.7 of the sum of squares, so it declines where that is over 2^13 times the spread.
struct ShallowVariance {
  using Element = Real;
  using Guide = Maximum;
  static constexpr bool kIsWide = false;
  static constexpr bool kMayDecline = true;
  static constexpr bool kPadsWithPeak = true;
  static constexpr double kPadding[] = {-kInfinity};

  double correction;
  bool takes_root;

  struct State {
    Real sum;
    Real squares;
  };

  static LASTBIT_INLINE State identity() { return {0.0, 0.0}; }
  static LASTBIT_INLINE State merge(State a, State b) {
    return {a.sum + b.sum, a.squares + b.squares};
  }

  static LASTBIT_INLINE State term(Real peak, Real x) {
    const Real deviation = x - peak;
    return {deviation, deviation * deviation};
  }

  [[nodiscard]] LASTBIT_INLINE Real finish(Real /*peak*/, State total, Real length) const {
    const Real spread = total.squares - total.sum * total.sum / length;
    const Real freedom = length - correction;
    const Real variance = spread / freedom;
    const Mask is_sound = !(spread * 0x1p13 < total.squares) && freedom > 0.5 && freedom < 0x1p64;
    return select(is_sound, takes_root ? sqrt(variance) : variance, kNaN);
  }
};

struct Variance {
  using Element = Real;
  using Guide = Range;
  /// No number is neutral for a sum of squared deviations, so the padding is NaN, which is skipped.
  /// A NaN in the input is skipped too, but is noticed since the count falls short of the length.
  static constexpr double kPadding[] = {kNaN};

  double correction;
  bool takes_root;

  struct State {
    Twofold sum;
    Twofold squares;
    Real count;
  };

  static LASTBIT_INLINE State identity() { return {{0.0, 0.0}, {0.0, 0.0}, 0.0}; }

  static LASTBIT_INLINE State merge(const State& a, const State& b) {
    return {a.sum + b.sum, a.squares + b.squares, a.count + b.count};
  }

  static LASTBIT_INLINE State term(Range::State range, Real x) {
    const Real scale = power_of_two(-range.exponent());
    const Real centre = clamp(0.0, range.low, range.high);
    const Twofold deviation = two_sum(select(is_nan(x), centre, x) * scale, -centre * scale);
    return {deviation, squared(deviation), select(is_nan(x), 0.0, 1.0)};
  }

  [[nodiscard]] LASTBIT_OUTLINE Real finish(Range::State range, const State& total,
                                            Real length) const {
    const Twofold spread = total.squares - squared(compacted(total.sum)) / Twofold{length, 0.0};
    const Twofold freedom = two_sum(length, -correction);
    const RangedReal variance = ranged(spread, 2.0 * range.exponent()) /
                                ranged(select(freedom.hi < 0.0, Twofold{0.0, 0.0}, freedom));
    return select(total.count == length, rounded(takes_root ? root(variance) : variance), kNaN);
  }

 private:
  static LASTBIT_INLINE RangedReal root(RangedReal x) {
    const Real exponent = clamp(x.exponent, -8000.0, 8000.0);
    const Real half = fma(exponent, 0.5, kIntegerShift) - kIntegerShift;
    const Twofold square = scaled(x.mantissa, power_of_two(fnma(2.0, half, exponent)));
    const Real first = sqrt(square.hi);
    return {{first, (fnma(first, first, square.hi) + square.lo) / (first + first)}, half};
  }
};

void variance(const Plan& plan, const auto& engines) {
  const Variance op{plan.options.correction, plan.is(Spread::deviation)};
  plan.is_wide() ? engines.rows(op)
                 : engines.rows(op, ShallowVariance{op.correction, op.takes_root});
}

LASTBIT_END_LANES
