// The folds behind prod, amax and amin, over dims or over segments. Each result takes in an
// `initial` value, which is otherwise the fold's identity.
#pragma once

#include "core/plan.h"
#include "math/ranged.h"
#include "math/row_op.h"
#include "math/summation.h"

LASTBIT_BEGIN_LANES

/// Each factor adds a relative error of 2^-103.
struct Product {
  using Element = Real;
  using State = RangedReal;
  static constexpr double kPadding[] = {1};

  double initial = 1;

  static LASTBIT_INLINE State identity() { return {{1.0, 0.0}, 0.0}; }
  static LASTBIT_INLINE State of(Real x) { return ranged(x); }
  static LASTBIT_OUTLINE State merge(const State& a, const State& b) { return rescaled(a * b); }

  [[nodiscard]] LASTBIT_INLINE Real finish(NoGuide::State, State product, Real /*length*/) const {
    return rounded(product * ranged(initial));
  }
};

/// In plain doubles each factor costs 2^-53, and a narrow result can spare 2^-31.
inline constexpr std::int64_t kMostPlainFactors = 1 << 22;

/// Takes the exponent out once for a Partial, and not for each factor. It declines where that comes
/// too late, and so also for a factor that is 0 or not finite.
template <class Number>
struct BoundedProduct : Product {
  static constexpr bool kIsWide = sizeof(Number) > sizeof(Real);
  static constexpr bool kMayDecline = true;

  struct Partial {
    Number product;
    /// The least size that the product has had.
    Real least;
  };

  static LASTBIT_INLINE State merge(const State& a, const State& b) {
    return reduced(a.mantissa * b.mantissa, a.exponent + b.exponent);
  }

  static LASTBIT_INLINE Real of(Real x) { return x; }
  static LASTBIT_INLINE Partial start() { return {exactly<Number>(1.0), 1.0}; }
  static LASTBIT_INLINE Partial add(const Partial& partial, NoGuide::State, Real x, Real /*term*/) {
    const Number product = partial.product * x;
    return {product, min(abs(leading(product)), partial.least)};
  }

  static LASTBIT_INLINE State close(const Partial& partial) {
    const Mask is_sound = partial.least > 0x1p-900 && abs(leading(partial.product)) < 0x1p1000;
    return reduced(Twofold{select(is_sound, 0.0, kNaN), 0.0} + partial.product, 0.0);
  }

 private:
  static LASTBIT_INLINE State reduced(Twofold x, Real exponent) {
    const Real k = octave(x.hi);
    return {scaled(normalised(x), power_of_two(-k)), exponent + k};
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
    return select(is_nan(b), from_bits(Bits(~std::uint64_t{0})), kIsMax ? max(b, a) : min(b, a));
  }

  [[nodiscard]] LASTBIT_INLINE Real finish(NoGuide::State, State best, Real /*length*/) const {
    return merge(initial, best);
  }
};

/// Floats are compared as they are.
template <bool kIsMax>
struct NarrowExtremum : Extremum<kIsMax> {
  using Element = Single;
  using Partial = Single;
  static constexpr bool kIsWide = false;

  static LASTBIT_INLINE Single of(Single x) { return x; }
  static LASTBIT_INLINE Single start() { return static_cast<float>(Extremum<kIsMax>::kIdentity); }
  static LASTBIT_INLINE Single add(Single best, NoGuide::State, Single x, Single term) {
    return select(x == term, kIsMax ? max(x, best) : min(x, best),
                  from_bits(SingleBits(~std::uint32_t{0})));
  }
  static LASTBIT_INLINE Real close(Single best) { return to_real(best); }
};

/// Calls run() with the forms of a reduction, as an engine takes them.
void with_total(Reduce reduce, const Plan& plan, const std::optional<double>& initial,
                const auto& run) {
  const auto with_extremum = [&]<bool kIsMax>(Extremum<kIsMax> op) {
    op.initial = initial.value_or(op.initial);
    plan.is_wide() ? run(op) : run(op, NarrowExtremum<kIsMax>{op});
  };
  if (reduce == Reduce::max) return with_extremum(Extremum<true>());
  if (reduce == Reduce::min) return with_extremum(Extremum<false>());
  if (reduce == Reduce::prod) {
    const Product op{initial.value_or(1)};
    if (plan.is_wide() || plan.steps.count() > kMostPlainFactors)
      return run(op, BoundedProduct<Twofold>{op});
    return run(op, BoundedProduct<Real>{op});
  }
  run(Summation{reduce == Reduce::mean, initial.has_value(), initial.value_or(0)});
}

LASTBIT_END_LANES
