#pragma once

#include "core/round_trip.h"
#include "naive/plain.h"
#include "ops/logcumsumexp_derivatives/variant.h"

LASTBIT_BEGIN_LANES

template <class T>
struct NaiveLogCumSumExpJvp : PlainMoments<T> {
  using Sums = PlainMoments<T>;
  using Element = typename Sums::Element;
  using State = typename Sums::State;

  static LASTBIT_INLINE State push(State state, const Element& x) {
    return Sums::merge(state, Sums::term(0, x));
  }
  static LASTBIT_INLINE Stored<T> output(State state, const Element& /*x*/) {
    return stored(state.moment / state.total);
  }
};

template <class T>
struct NaivePrefixPass : PlainSum<T> {
  using Element = Stored<T>;
  static constexpr int kPackItems = PlainMoments<T>::kPackItems;

  static LASTBIT_INLINE T push(T total, Element x) { return total + plain_exp<T>(x); }
  static LASTBIT_INLINE Element output(T total, Element /*x*/) { return stored(total); }
};

template <class T>
struct NaiveSuffixPass : PlainSum<T> {
  using Value = Stored<T>;
  static constexpr int kPackItems = PlainMoments<T>::kPackItems;

  struct Element {
    static constexpr int kParts[] = {kFields<Value>, kFields<Value>, kFields<Value>};

    Value input;
    Value gradient;
    Value total;
  };

  static LASTBIT_INLINE T push(T sum, const Element& x) {
    return sum + plain<T>(x.gradient) / conjugate(plain<T>(x.total));
  }
  static LASTBIT_INLINE Value output(T sum, const Element& x) {
    return stored(conjugate(plain_exp<T>(x.input)) * sum);
  }
};

inline const char* naive_logcumsumexp_derivatives_description() {
  return "scans of the unshifted exp(x), on the GPU";
}

void naive_logcumsumexp_derivatives(const Plan& plan, const auto& engines) {
  with_plain_number(plan.dtype(), [&]<class T>(T) {
    if (plan.is(PrefixDerivative::jvp)) return engines.scan(NaiveLogCumSumExpJvp<T>());
    const auto scratch = engines.scratch(plan.output.numel() * kFields<Stored<T>>);
    const RoundTrip trip = round_trip(plan, scratch.get(), kFields<Stored<T>>);
    engines.on(trip.there).scan(NaivePrefixPass<T>());
    engines.on(trip.back).scan(NaiveSuffixPass<T>());
  });
}

LASTBIT_END_LANES
