// exp(x - peak) / sum. Nothing cancels, so the error is that of two exponentials.
#pragma once

#include "core/plan.h"
#include "math/row_sums.h"

LASTBIT_BEGIN_LANES

template <class A>
struct Softmax {
  using Element = Real;
  using Guide = Maximum;
  using State = typename A::Weight;
  static constexpr double kPadding[] = {-kInfinity};
  static constexpr bool kReusesTerms = true;
  static constexpr bool kSuitsBlocks = true;

  static LASTBIT_INLINE State identity() { return exactly<State>(0.0); }
  static LASTBIT_INLINE State merge(State a, State b) { return a + b; }

  /// An infinite peak makes its own term NaN, and with it the whole row.
  static LASTBIT_INLINE State term(Real peak, Real x) {
    return A::faint_exp(A::difference(x, peak));
  }

  static LASTBIT_INLINE State finish(Real /*peak*/, State sum, Real /*length*/) {
    return exactly<State>(A::kUnit) / normalised(sum);
  }

  /// A subnormal float64 result is rounded twice, for at most 0.75 ULP.
  static LASTBIT_INLINE Real output(State reciprocal, Real /*x*/, State term) {
    return scaled(rounded(term * reciprocal), 1 / A::kUnit);
  }

  static constexpr bool kIsWide = A::kIsWide;
  static Softmax packed() { return {}; }
};

void softmax(const Plan& plan, const auto& engines) {
  if (plan.dtype() == DType::float64) return engines.rows(Softmax<Extended>());
  engines.rows(Softmax<Coarse>());
}

LASTBIT_END_LANES
