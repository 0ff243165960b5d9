// exp(x - peak) / sum. Nothing cancels, so the error is that of two exponentials.
#pragma once

#include "core/plan.h"
#include "math/row_sums.h"
#include "math/single_exp.h"

LASTBIT_BEGIN_LANES

template <class A>
struct Softmax {
  using Element = Real;
  using Guide = Maximum;
  using State = typename A::Weight;
  static constexpr bool kIsWide = A::kIsWide;
  static constexpr double kPadding[] = {-kInfinity};
  static constexpr bool kReusesTerms = true;

  static LASTBIT_INLINE State identity() { return exactly<State>(0.0); }
  static LASTBIT_INLINE State merge(State a, State b) { return a + b; }

  /// An infinite peak makes its own term NaN, and with it the whole row.
  static LASTBIT_INLINE State term(Real peak, Real x) {
    return A::faint_exp(A::difference(x, peak));
  }

  static LASTBIT_INLINE State finish(Real /*peak*/, State sum, Real /*length*/) {
    return exactly<State>(A::kUnit) / normalised(sum);
  }

  /// A subnormal float64 result is rounded twice. All before the last rounding then counts half or
  /// less, for at most 0.96 ULP.
  static LASTBIT_INLINE Real output(State reciprocal, Real /*x*/, State term) {
    return scaled(rounded(term * reciprocal), 1 / A::kUnit);
  }
};

struct SingleSoftmax : SingleWeights {
  using State = Real;
  using Partial = Single;
  static constexpr bool kReusesTerms = true;

  static LASTBIT_INLINE State identity() { return 0.0; }
  static LASTBIT_INLINE State merge(State a, State b) { return a + b; }
  static LASTBIT_INLINE Partial start() { return 0.0F; }
  static LASTBIT_INLINE Partial add(Partial sum, Real /*peak*/, Single /*x*/, Single term) {
    return sum + term;
  }
  static LASTBIT_INLINE State close(Partial sum) { return to_real(sum); }
  static LASTBIT_INLINE Real finish(Real /*peak*/, State sum, Real /*length*/) { return 1.0 / sum; }

  static LASTBIT_INLINE Single output(Real reciprocal, Single /*x*/, Single term) {
    return term * to_single(reciprocal);
  }
};

void softmax(const Plan& plan, const auto& engines) {
  if (plan.dtype() == DType::float64) return engines.rows(Softmax<Loose>());
  if (plan.dtype() == DType::float32) return engines.rows(Softmax<Coarse>());
  engines.rows(Softmax<Coarse>(), SingleSoftmax());
}

LASTBIT_END_LANES
