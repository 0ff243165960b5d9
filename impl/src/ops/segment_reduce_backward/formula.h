// Each fold finds what the forward op would have, without its rounding.
#pragma once

#include "math/totals.h"
#include "ops/segment_reduce_backward/gaps.h"

LASTBIT_BEGIN_LANES

/// For a sum or a mean, which needs only the length.
template <bool kWide>
struct EvenShares {
  using Element = Member;
  using State = Real;
  static constexpr bool kIsWide = kWide;
  static constexpr double kPadding[] = {0, 0};

  bool is_mean;

  static LASTBIT_INLINE State identity() { return 0.0; }
  static LASTBIT_INLINE State of(Member /*x*/) { return 0.0; }
  static LASTBIT_INLINE State merge(State a, State /*b*/) { return a; }
  static LASTBIT_INLINE Real finish(NoGuide::State, State, Real length) { return length; }

  [[nodiscard]] LASTBIT_INLINE Real output(Real length, Member x) const {
    return is_mean ? x.gradient / length : x.gradient;
  }
};

/// The elements that equal the result share the gradient. NaN beats all, and equals itself.
template <bool kIsMax>
struct TiedShares {
  using Element = Member;
  using Best = Extremum<kIsMax>;
  static constexpr double kPadding[] = {Best::kIdentity, 0};

  double initial;

  struct State {
    Real best;
    Real ties;
  };

  static LASTBIT_INLINE Mask is_same(Real a, Real b) { return a == b || (is_nan(a) && is_nan(b)); }
  static LASTBIT_INLINE State identity() { return {Best::kIdentity, 0.0}; }
  static LASTBIT_INLINE State of(Member x) { return {x.data, 1.0}; }

  static LASTBIT_INLINE State merge(State a, State b) {
    const Real best = Best::merge(a.best, b.best);
    return {best, select(is_same(a.best, best), a.ties, 0.0) +
                      select(is_same(b.best, best), b.ties, 0.0)};
  }

  /// Padding equals the identity, and so can inflate the count of ties. That happens only if every
  /// element equals the identity too, and then the count is the length.
  [[nodiscard]] LASTBIT_INLINE State finish(NoGuide::State, State found, Real length) const {
    return {Best::merge(initial, found.best), min(found.ties, length)};
  }

  static LASTBIT_INLINE Real output(State result, Member x) {
    return select(is_same(x.data, result.best), x.gradient / result.ties, 0.0);
  }
};

/// The product of the others. Zeros, infinities and NaN give only their signs to the whole product,
/// and are counted. That has a range of its own, so dividing an element out again loses nothing.
struct ProductOfOthers {
  using Element = Member;
  static constexpr double kPadding[] = {1, 0};

  double initial;

  /// NaN counts as both.
  struct State {
    RangedReal product;
    Real zeros;
    Real infinities;
  };

  static LASTBIT_INLINE State identity() { return {Product::identity(), 0.0, 0.0}; }

  static LASTBIT_INLINE State of(Member x) {
    const Mask is_nonzero = abs(x.data) > 0.0;
    return {ranged(select(is_nonzero && is_finite(x.data), x.data, times_sign(1.0, x.data))),
            select(is_nonzero, 0.0, 1.0), select(is_finite(x.data), 0.0, 1.0)};
  }

  static LASTBIT_INLINE State merge(const State& a, const State& b) {
    // Lanes must agree to the bit, and a twofold product depends on the order of its factors.
    const Twofold& first = a.product.mantissa;
    const Twofold& second = b.product.mantissa;
    const Mask swaps = first.hi > second.hi || (first.hi == second.hi && first.lo > second.lo);
    return {
        Product::merge(select(swaps, b.product, a.product), select(swaps, a.product, b.product)),
        a.zeros + b.zeros, a.infinities + b.infinities};
  }

  [[nodiscard]] LASTBIT_INLINE State finish(NoGuide::State, const State& all,
                                            Real /*length*/) const {
    return {all.product * ranged(initial), all.zeros, all.infinities};
  }

  static LASTBIT_OUTLINE Real output(const State& all, Member x) {
    const State own = of(x);
    const Real special = select(all.zeros > own.zeros, 0.0, 1.0) *
                         select(all.infinities > own.infinities, kInfinity, 1.0);
    return rounded(all.product / own.product * ranged(x.gradient * special));
  }
};

void segment_reduce_backward(const Plan& plan, const auto& engines) {
  clear_gaps(plan, engines);
  const Reduce reduce = plan.options.reduce;
  const std::optional<double>& initial = plan.options.segments.initial;
  if (reduce == Reduce::prod) return engines.segments(ProductOfOthers{initial.value_or(1)});
  if (reduce == Reduce::max)
    return engines.segments(TiedShares<true>{initial.value_or(-kInfinity)});
  if (reduce == Reduce::min)
    return engines.segments(TiedShares<false>{initial.value_or(kInfinity)});
  const bool is_mean = reduce == Reduce::mean;
  plan.is_wide() ? engines.segments(EvenShares<true>{is_mean})
                 : engines.segments(EvenShares<false>{is_mean});
}

LASTBIT_END_LANES
