#pragma once

#include "naive/plain.h"
#include "ops/variance/variant.h"

LASTBIT_BEGIN_LANES

template <class T>
struct NaiveVariance {
  using Element = Real;
  static constexpr int kPackItems = 8;

  T correction;
  bool takes_root;

  struct State {
    T sum;
    T squares;
  };

  static LASTBIT_INLINE State identity() { return {0, 0}; }
  static LASTBIT_INLINE State of(Real x) { return {T(x), T(x) * T(x)}; }
  static LASTBIT_INLINE State merge(State a, State b) {
    return {a.sum + b.sum, a.squares + b.squares};
  }

  [[nodiscard]] LASTBIT_INLINE Real finish(NoGuide::State, State total, Real length) const {
    const T result = (total.squares - total.sum * total.sum / T(length)) /
                     std::fmax(T(length) - correction, T(0));
    return takes_root ? std::sqrt(result) : result;
  }
};

inline const char* naive_variance_description() {
  return "from sum(x^2) - sum(x)^2 / n, in one pass on the GPU";
}

void naive_variance(const Plan& plan, const auto& engines) {
  with_plain_type(plan.dtype(), [&]<class T>(T) {
    engines.rows(NaiveVariance<T>{T(plan.options.correction), plan.is(Spread::deviation)});
  });
}

LASTBIT_END_LANES
