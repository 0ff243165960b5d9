// The CPU's sums for formats of up to 32 bits: a quick form, and an exact one for the rows
// that it declines.
#pragma once

#include "math/row_op.h"
#include "math/summation.h"

LASTBIT_BEGIN_LANES

/// A shallow sum is off by at most 2^-46 of the terms' sizes, which
/// are at most sqrt(n times the sum of squares). A result can spare 2^-31 of itself.
struct ShallowSum {
  using Element = Real;
  static constexpr bool kIsWide = false;
  static constexpr bool kMayDecline = true;
  static constexpr double kPadding[] = {0};

  struct State {
    Real sum;
    Real squares;
  };
  using Partial = State;

  Summation summation;

  static LASTBIT_INLINE State identity() { return {0.0, 0.0}; }
  static LASTBIT_INLINE State merge(State a, State b) {
    return {a.sum + b.sum, a.squares + b.squares};
  }

  static LASTBIT_INLINE Real of(Real x) { return x; }
  static LASTBIT_INLINE Partial start() { return identity(); }
  static LASTBIT_INLINE Partial add(Partial partial, NoGuide::State, Real x, Real /*term*/) {
    return {partial.sum + x, fma(x, x, partial.squares)};
  }
  static LASTBIT_INLINE State close(Partial partial) { return partial; }

  [[nodiscard]] LASTBIT_INLINE Real finish(NoGuide::State, State total, Real length) const {
    const Real sum = total.sum + summation.initial;
    const Real result = summation.is_mean ? sum / max(length, summation.least_divisor()) : sum;
    return select(total.squares * length > sum * sum * 0x1p30, kNaN, result);
  }
};

/// An exact sum of floats. Limb i holds multiples of 2^(47 i - 149), so that a double has room for
/// the carries of a Partial. The last limb takes only carries.
struct LimbSum {
  using Element = Real;
  static constexpr bool kIsWide = false;
  static constexpr double kPadding[] = {0};
  static constexpr int kLimbs = 7;

  struct State {
    Real limbs[kLimbs];
    /// The result if it is not finite. The limbs are then NaN.
    Real special;
  };

  /// Each limb but the first is offset by its rounder.
  struct Partial {
    Real limbs[kLimbs - 1];
  };

  Summation summation;

  static LASTBIT_INLINE State identity() { return close(start()); }

  /// Leaves each limb below half a unit of the next.
  static LASTBIT_INLINE State merge(const State& a, const State& b) {
    State sum;
    Real carry = 0.0;
#pragma GCC unroll 6
    for (int index = 0; index + 1 < kLimbs; ++index) {
      const Real limb = a.limbs[index] + b.limbs[index] + carry;
      carry = (limb + rounder(index + 1)) - rounder(index + 1);
      sum.limbs[index] = limb - carry;
    }
    sum.limbs[kLimbs - 1] = a.limbs[kLimbs - 1] + b.limbs[kLimbs - 1] + carry;
    sum.special = a.special + b.special;
    return sum;
  }

  static LASTBIT_INLINE Real of(Real x) { return x; }

  static LASTBIT_INLINE Partial start() {
    Partial partial;
#pragma GCC unroll 6
    for (int index = 0; index + 1 < kLimbs; ++index) partial.limbs[index] = rounder(index);
    return partial;
  }

  /// Each limb takes what it can hold of x, and leaves at most half of its unit for the next.
  static LASTBIT_INLINE Partial add(Partial partial, NoGuide::State, Real x, Real /*term*/) {
#pragma GCC unroll 6
    for (int index = kLimbs - 2; index >= 0; --index) {
      const Real limb = partial.limbs[index] + x;
      x = x - (limb - partial.limbs[index]);
      partial.limbs[index] = limb;
    }
    return partial;
  }

  static LASTBIT_INLINE State close(const Partial& partial) {
    State sum;
#pragma GCC unroll 6
    for (int index = 0; index + 1 < kLimbs; ++index) {
      sum.limbs[index] = partial.limbs[index] - rounder(index);
    }
    sum.limbs[kLimbs - 1] = 0.0;
    sum.special = sum.limbs[kLimbs - 2];
    return sum;
  }

  [[nodiscard]] LASTBIT_OUTLINE Real finish(NoGuide::State, const State& terms, Real length) const {
    const State total = merge(terms, close(add(start(), {}, summation.initial, 0.0)));
    Real sum = 0.0;
    for (const Real& limb : total.limbs) sum = sum + limb;
    sum = select(is_finite(total.special), sum, total.special);
    return summation.is_mean ? sum / max(length, summation.least_divisor()) : sum;
  }

 protected:
  /// A number whose last place is the limb's unit, or 0 for the first limb, which needs no
  /// rounding.
  static LASTBIT_INLINE double rounder(int index) {
    constexpr double kRounders[] = {0,        0x1.8p-50, 0x1.8p-3, 0x1.8p44,
                                    0x1.8p91, 0x1.8p138, 0x1.8p185};
    return kRounders[index];
  }
};

/// The same limbs for a scan, which carries after each block.
struct LimbScan : LimbSum {
  static LASTBIT_INLINE State push(State state, Real x) {
    state.special = state.special + x;
#pragma GCC unroll 6
    for (int index = kLimbs - 2; index > 0; --index) {
      const Real piece = (x + rounder(index)) - rounder(index);
      state.limbs[index] = state.limbs[index] + piece;
      x = x - piece;
    }
    state.limbs[0] = state.limbs[0] + x;
    return state;
  }

  static LASTBIT_INLINE State settled(const State& state) { return merge(state, identity()); }

  /// From the top, an addition rounds only once the sum dwarfs all the limbs that are left.
  static LASTBIT_INLINE Real output(const State& state, Real /*x*/) {
    Real sum = state.limbs[kLimbs - 1];
#pragma GCC unroll 6
    for (int index = kLimbs - 2; index >= 0; --index) sum = sum + state.limbs[index];
    return select(is_finite(state.special), sum, state.special);
  }
};

LASTBIT_END_LANES
