// The state is a prefix's peak and the sum of its other terms relative to that peak. An element
// costs one exp and one log1p whether or not it moves the peak, so no input is slower than another.
#pragma once

#include "core/plan.h"
#include "ops/logcumsumexp/fast_paths.h"

LASTBIT_BEGIN_LANES

template <class A>
struct LogCumSumExp {
  using Element = Real;
  using Weight = typename A::Weight;
  static constexpr bool kIsWide = A::kIsWide;
  static constexpr double kPadding[] = {-kInfinity};

  /// A NaN element lives on in `rest`, which nothing can clear: even 0 * NaN is NaN.
  struct State {
    Real peak;
    Weight rest;
  };

  // One type serves both, since the arithmetic A is already narrow or wide.
  using NarrowFastPath = RealFastPath<A, State>;
  using WideFastPath = NarrowFastPath;

  static LASTBIT_INLINE State identity() { return {-kInfinity, exactly<Weight>(0.0)}; }

  static LASTBIT_INLINE State merge(State a, State b) {
    const Mask rises = b.peak > a.peak;
    const Weight lesser = scaled(select(rises, a.rest, b.rest), 1 / A::kUnit) + Real(1.0);
    const Weight rest = select(rises, b.rest, a.rest) + lesser * exp_of_gap<A>(a.peak, b.peak);
    return {max(b.peak, a.peak), normalised(rest)};
  }

  /// merge() with a rest of 0, in fewer operations.
  static LASTBIT_INLINE State push(State state, Real x) {
    const Weight ratio = exp_of_gap<A>(state.peak, x);
    const Weight rebased = scaled(state.rest * ratio, 1 / A::kUnit);
    return {max(x, state.peak), normalised(select(x > state.peak, rebased, state.rest) + ratio)};
  }

  /// A lone element is returned as it is, -0 too.
  static LASTBIT_INLINE Real output(State state, Real /*x*/) {
    return select(state.rest.hi == 0.0, state.peak, rounded(A::log1p(state.rest) + state.peak));
  }
};

struct ComplexLogCumSumExp : ComplexLogSum {
  using NarrowFastPath = ComplexFastPath<false>;
  using WideFastPath = ComplexFastPath<true>;

  static LASTBIT_INLINE Complex output(const State& state, Complex /*z*/) { return result(state); }
};

void logcumsumexp(const Plan& plan, const auto& engines) {
  if (is_complex(plan.dtype())) return engines.scan(ComplexLogCumSumExp());
  if (plan.dtype() == DType::float64) return engines.scan(LogCumSumExp<Extended>());
  engines.scan(LogCumSumExp<Fine>());
}

LASTBIT_END_LANES
