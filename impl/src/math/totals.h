// The folds behind sum, mean, prod, amax and amin, over dims or over segments. Each result takes in
// an `initial` value, which is otherwise the fold's identity.
#pragma once

#include "lastbit/call.h"
#include "math/ranged.h"
#include "math/row_op.h"

LASTBIT_BEGIN_LANES

/// A plain sum of doubles in place of NarrowSum, for sums at most 100 additions deep. Its error is
/// then below 2^-46 of the sum of the terms' sizes.
struct ShallowSum {
  using Element = Real;
  using State = Real;
  static constexpr bool kIsWide = false;
  static constexpr double kPadding[] = {0};

  static LASTBIT_INLINE State identity() { return 0.0; }
  static LASTBIT_INLINE State of(Real x) { return x; }
  static LASTBIT_INLINE State merge(State a, State b) { return a + b; }
  static LASTBIT_INLINE Real value(State sum) { return sum; }
  static LASTBIT_INLINE Real quotient(State sum, Real divisor) { return sum / divisor; }
};

/// WideSum without its scaled second sum. An overflow leaves NaN in the low part, so the row is
/// declined.
struct BoundedSum {
  using Element = Real;
  using State = Twofold;
  static constexpr bool kIsWide = true;
  static constexpr bool kMayDecline = true;

  static LASTBIT_INLINE State identity() { return {0.0, 0.0}; }
  /// The compiler can leave out an addition of -0.
  static LASTBIT_INLINE State of(Real x) { return {x, -0.0}; }
  static LASTBIT_INLINE State merge(State a, State b) { return a + b; }
  static LASTBIT_INLINE Real value(State sum) { return sum.hi + sum.lo; }

  static LASTBIT_OUTLINE Real quotient(const State& sum, Real divisor) {
    const Mask fits = abs(sum.hi) + abs(sum.lo) < 0x1p1023;
    return select(fits, rounded(ranged(sum) / ranged(divisor)), kNaN);
  }
};

/// For formats of up to 32 bits, whose sums cannot overflow a double.
struct NarrowSum {
  using Element = Real;
  using State = Twofold;
  using Packed = ShallowSum;
  static constexpr double kPadding[] = {0};

  static LASTBIT_INLINE State identity() { return {0.0, 0.0}; }
  static LASTBIT_INLINE State of(Real x) { return {x, 0.0}; }
  static LASTBIT_INLINE State merge(State a, State b) { return a + b; }
  static LASTBIT_INLINE Real value(State sum) { return rounded(sum); }
  static LASTBIT_INLINE Real quotient(State sum, Real divisor) { return rounded(sum) / divisor; }
};

/// For float64. A second sum, scaled down, stands in if the first overflows on the way. What that
/// one loses to underflow is then far below the terms' rounding.
struct WideSum {
  using Element = Real;
  using Packed = BoundedSum;
  static constexpr int kPackItems = 4;
  static constexpr double kPadding[] = {0};

  struct State {
    Twofold plain;
    Twofold shrunk;
  };

  static LASTBIT_INLINE State identity() { return {{0.0, 0.0}, {0.0, 0.0}}; }
  static LASTBIT_INLINE State of(Real x) { return {{x, 0.0}, {x * 0x1p-64, 0.0}}; }
  static LASTBIT_INLINE State merge(State a, State b) {
    return {a.plain + b.plain, a.shrunk + b.shrunk};
  }

  static LASTBIT_INLINE Real value(State sum) {
    const Real plain = sum.plain.hi + sum.plain.lo;
    return select(is_finite(plain), plain, rounded(sum.shrunk) * 0x1p64);
  }

  static LASTBIT_OUTLINE Real quotient(const State& sum, Real divisor) {
    // With room for the steps of compacted().
    const Mask fits = abs(sum.plain.hi) + abs(sum.plain.lo) < 0x1p1023;
    return rounded(ranged(select(fits, sum.plain, sum.shrunk), select(fits, 0.0, 64.0)) /
                   ranged(divisor));
  }
};

/// A sum or a mean. The mean of nothing but an initial value is that value.
template <class Sum>
struct Total : Sum {
  bool is_mean = false;
  bool has_initial = false;
  double initial = 0;

  [[nodiscard]] LASTBIT_INLINE Real finish(NoGuide::State, typename Sum::State sum,
                                           Real length) const {
    const auto total = Sum::merge(sum, Sum::of(initial));
    return is_mean ? Sum::quotient(total, max(length, has_initial ? 1.0 : 0.0)) : Sum::value(total);
  }

  [[nodiscard]] auto packed() const {
    return Total<typename Sum::Packed>{{}, is_mean, has_initial, initial};
  }
};

/// Each factor adds a relative error of 2^-103.
struct Product {
  using Element = Real;
  using State = RangedReal;
  static constexpr int kPackItems = 4;
  static constexpr double kPadding[] = {1};

  double initial = 1;

  static LASTBIT_INLINE State identity() { return {{1.0, 0.0}, 0.0}; }
  static LASTBIT_INLINE State of(Real x) { return ranged(x); }
  static LASTBIT_OUTLINE State merge(const State& a, const State& b) { return rescaled(a * b); }

  [[nodiscard]] LASTBIT_INLINE Real finish(NoGuide::State, State product, Real /*length*/) const {
    return rounded(product * ranged(initial));
  }
};

/// The largest or the smallest element, or NaN if there is one.
template <bool kIsMax>
struct Extremum {
  using Element = Real;
  using State = Real;
  static constexpr double kIdentity = kIsMax ? -kInfinity : kInfinity;
  static constexpr double kPadding[] = {kIdentity};

  double initial = kIdentity;

  static LASTBIT_INLINE State identity() { return kIdentity; }
  static LASTBIT_INLINE State of(Real x) { return x; }

  static LASTBIT_INLINE State merge(State a, State b) {
    // The NaN with every bit set makes this a single OR.
    return select(is_nan(b), from_bits(~std::uint64_t{0}), kIsMax ? max(b, a) : min(b, a));
  }

  [[nodiscard]] LASTBIT_INLINE Real finish(NoGuide::State, State best, Real /*length*/) const {
    return merge(initial, best);
  }

  [[nodiscard]] Extremum packed() const { return *this; }
};

/// Calls run(op) with the fold for a reduction.
void with_total(Reduce reduce, bool is_wide, const std::optional<double>& initial,
                const auto& run) {
  const auto started = [&](auto op) {
    op.initial = initial.value_or(op.initial);
    run(op);
  };
  if (reduce == Reduce::prod) return started(Product());
  if (reduce == Reduce::max) return started(Extremum<true>());
  if (reduce == Reduce::min) return started(Extremum<false>());
  if (is_wide) return started(Total<WideSum>{{}, reduce == Reduce::mean, initial.has_value()});
  started(Total<NarrowSum>{{}, reduce == Reduce::mean, initial.has_value()});
}

LASTBIT_END_LANES
