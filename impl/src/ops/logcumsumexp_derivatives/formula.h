// With D[i] the sum of exp(x[j]) over j <= i, the JVP is (sum over j <= i of exp(x[j]) v[j]) /
// D[i], and the gradient is conj(exp(x[j])) times the sum over i >= j of g[i] / conj(D[i]).
#pragma once

#include "core/batches.h"
#include "core/round_trip.h"
#include "math/anchored_sums.h"
#include "ops/logcumsumexp_derivatives/variant.h"

LASTBIT_BEGIN_LANES

template <class A>
struct LogCumSumExpJvp : Derivative<A>, AnchoredSums<A, 2> {
  using Sums = AnchoredSums<A, 2>;
  using State = typename Sums::State;

  static LASTBIT_OUTLINE State push(const State& before, const Perturbed<A>& x) {
    const State state = Sums::raised(before, Sums::anchor_for(real_part(x.input)));
    const auto weight = A::weight(x.input, state.anchor);
    return {state.anchor, {state.sums[0] + weight, state.sums[1] + weight * A::number(x.gradient)}};
  }

  static LASTBIT_INLINE typename A::Value output(const State& state, const Perturbed<A>& /*x*/) {
    return rounded(state.sums[1] * A::inverse(state.sums[0]));
  }
};

/// 1 / D[i] = exp(-anchor) * reciprocal
template <class A>
struct Prefix {
  Real anchor;
  typename A::Number reciprocal;
};

/// The backward op's first pass, which leaves each element's Prefix in scratch memory.
template <class A>
struct PrefixPass : AnchoredSums<A, 1> {
  using Sums = AnchoredSums<A, 1>;
  using State = typename Sums::State;
  using Element = typename A::Value;
  static constexpr double kPadding[kFields<Element>] = {-kInfinity};

  static LASTBIT_OUTLINE State push(const State& before, const Element& x) {
    const State state = Sums::raised(before, Sums::anchor_for(real_part(x)));
    return {state.anchor, {state.sums[0] + A::weight(x, state.anchor)}};
  }

  static LASTBIT_INLINE Prefix<A> output(const State& state, const Element& /*x*/) {
    return {state.anchor, A::inverse(state.sums[0])};
  }
};

/// The second pass runs from the end. The prefixes' anchors fall on the way, so their negatives
/// rise.
template <class A>
struct SuffixPass : AnchoredSums<A, 1> {
  using Sums = AnchoredSums<A, 1>;
  using State = typename Sums::State;
  using Value = typename A::Value;

  struct Element {
    static constexpr int kParts[] = {kFields<Value>, kFields<Value>, kFields<Prefix<A>>};

    Value input;
    Value gradient;
    Prefix<A> prefix;
  };

  static constexpr double kPadding[kFields<Element>] = {};

  /// A gradient of 0 adds nothing, even where the prefix is NaN.
  static LASTBIT_OUTLINE State push(const State& before, const Element& x) {
    const State state = Sums::raised(before, -x.prefix.anchor);
    const auto term = conj(x.prefix.reciprocal) * A::number(x.gradient);
    return {state.anchor, {state.sums[0] + select(is_zero(x.gradient), A::zero(), term)}};
  }

  /// An element whose own weight is NaN has made every later prefix NaN. The sum then shows that,
  /// unless all their gradients were 0.
  static LASTBIT_INLINE Value output(const State& state, const Element& x) {
    const auto weight = A::weight(x.input, x.prefix.anchor);
    return rounded(conj(select(is_nan(leading(weight)), A::zero(), weight)) * state.sums[0]);
  }
};

template <class A>
void logcumsumexp_derivatives_in(const Plan& plan, const auto& engines) {
  if (plan.is(PrefixDerivative::jvp)) return engines.scan(LogCumSumExpJvp<A>());
  // Enough rows at a time to keep the threads busy. A GPU needs them all for that.
  const std::int64_t length = plan.steps.count();
  const std::int64_t enough = std::max<std::int64_t>((1 << 21) / length, 256);
  const std::int64_t rows =
      plan.output.device().is_cuda() ? plan.rows.count() : std::min(plan.rows.count(), enough);
  const auto scratch = engines.scratch(rows * length * kFields<Prefix<A>>);
  for_each_batch(plan, rows, [&](const Plan& batch) {
    const RoundTrip trip = round_trip(batch, scratch.get(), kFields<Prefix<A>>);
    engines.on(trip.there).scan(PrefixPass<A>());
    engines.on(trip.back).scan(SuffixPass<A>());
  });
}

void logcumsumexp_derivatives(const Plan& plan, const auto& engines) {
  if (is_complex(plan.dtype())) return logcumsumexp_derivatives_in<ComplexWeights>(plan, engines);
  if (plan.is_wide()) return logcumsumexp_derivatives_in<WideWeights>(plan, engines);
  logcumsumexp_derivatives_in<NarrowWeights>(plan, engines);
}

LASTBIT_END_LANES
