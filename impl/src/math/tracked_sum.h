// A sum that carries a bound on its own error, and declines the rows that cancel beyond it.
#pragma once

#include "math/ranged.h"
#include "math/row_op.h"
#include "math/summation.h"

LASTBIT_BEGIN_LANES

/// A twofold sum, in which only the additions to the low part round. They lose at most 2^-53 of
/// `slack`. An overflow or an infinity leaves NaN in the low part, and so is declined too.
template <bool kWide>
struct TrackedSum {
  using Element = Real;
  static constexpr bool kIsWide = kWide;
  static constexpr bool kMayDecline = true;
  static constexpr double kPadding[] = {0};

  struct State {
    Twofold sum;
    Real slack;
  };

  static LASTBIT_INLINE State identity() { return {{0.0, 0.0}, 0.0}; }

  static LASTBIT_INLINE State merge(const State& a, const State& b) {
    const Twofold high = two_sum(a.sum.hi, b.sum.hi);
    const Real lows = a.sum.lo + b.sum.lo;
    const Real low = high.lo + lows;
    return {{high.hi, low}, (a.slack + b.slack) + (abs(lows) + abs(low))};
  }

  static LASTBIT_INLINE State push(const State& state, Real x) {
    const Twofold sum = state.sum + x;
    return {sum, state.slack + abs(sum.lo)};
  }

  /// The smaller the low part, the more slowly the slack grows.
  static LASTBIT_INLINE State settled(const State& state) {
    return {two_sum(state.sum.hi, state.sum.lo), state.slack};
  }

  static LASTBIT_INLINE Real value(const State& state) { return state.sum.hi + state.sum.lo; }

  /// Unless this is negative or NaN, value() is within 0.75 ULP of float64. A narrow result can
  /// spare 2^22 times as much.
  static LASTBIT_INLINE Real margin(const State& state) {
    return fnma(state.slack, kWide ? 4.0 : 0x1p-20, abs(value(state)));
  }
};

template <bool kWide>
struct TrackedTotal : TrackedSum<kWide> {
  using Sum = TrackedSum<kWide>;
  using State = typename Sum::State;
  using Partial = State;

  Summation summation;

  static LASTBIT_INLINE Real of(Real x) { return x; }
  static LASTBIT_INLINE Partial start() { return Sum::identity(); }
  static LASTBIT_INLINE Partial add(const Partial& sum, NoGuide::State, Real x, Real /*term*/) {
    return Sum::push(sum, x);
  }
  static LASTBIT_INLINE State close(const Partial& sum) { return sum; }

  /// A lone element is never declined, since its result may take its place in memory.
  [[nodiscard]] LASTBIT_INLINE Real finish(NoGuide::State, const State& terms, Real length) const {
    const State total = Sum::push(Sum::settled(terms), summation.initial);
    const Real sum = select(Sum::margin(total) < 0.0, kNaN, Sum::value(total));
    const Real result =
        summation.is_mean ? quotient(total.sum, sum, max(length, summation.least_divisor())) : sum;
    return summation.has_initial ? result : select(length == 1.0, terms.sum.hi, result);
  }

 private:
  static LASTBIT_OUTLINE Real quotient(const Twofold& sum, Real value, Real divisor) {
    if constexpr (!kWide) return value / divisor;
    // With room for the steps of compacted().
    const Mask fits = abs(sum.hi) + abs(sum.lo) < 0x1p1023 && !is_nan(value);
    return select(fits, rounded(ranged(sum) / ranged(divisor)), kNaN);
  }
};

/// Counts what the low part really loses, at twice the cost. That is mostly nothing for terms of
/// ordinary sizes, as in a row that was centred on its mean.
struct MeasuredTotal : TrackedTotal<true> {
  static LASTBIT_INLINE State merge(const State& a, const State& b) {
    return with_low(add({a.sum, a.slack + b.slack}, {}, b.sum.hi, 0.0), b.sum.lo);
  }

  static LASTBIT_INLINE Partial add(const Partial& state, NoGuide::State, Real x, Real /*term*/) {
    const Twofold high = two_sum(state.sum.hi, x);
    return with_low({{high.hi, state.sum.lo}, state.slack}, high.lo);
  }

 private:
  static LASTBIT_INLINE State with_low(const State& state, Real x) {
    const Twofold low = two_sum(state.sum.lo, x);
    return {{state.sum.hi, low.hi}, fma(abs(low.lo), 0x1p53, state.slack)};
  }
};

LASTBIT_END_LANES
