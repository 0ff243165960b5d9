// The passes of an op of math/row_op.h over a block, which both engines for rows share.
#pragma once

#include <concepts>

#include "cpu/block.h"
#include "math/row_op.h"
#include "math/row_sums.h"

LASTBIT_BEGIN_LANES

/// An op's sum, with a Partial whether or not it has its own.
template <class Op>
struct SumPass : Op {
  using Partial = typename Op::State;

  static LASTBIT_INLINE Partial start() { return Op::identity(); }
  static LASTBIT_INLINE Partial add(const Partial& sum, const auto& /*guide*/, const auto& /*x*/,
                                    const Partial& term) {
    return Op::merge(sum, term);
  }
  static LASTBIT_INLINE Partial close(const Partial& sum) { return sum; }
};

template <HasPartial Op>
struct SumPass<Op> : Op {};

/// An op's Guide as a sum of that kind.
template <class Op, class Guide = typename GuideOf<Op>::Fold, bool = IsNarrow<Op>>
struct GuidePass {
  using Element = typename Op::Element;
  using State = typename Guide::State;
  using Partial = State;

  static LASTBIT_INLINE State identity() { return Guide::identity(); }
  static LASTBIT_INLINE State merge(const State& a, const State& b) { return Guide::merge(a, b); }
  static LASTBIT_INLINE Element of(const Element& x) { return x; }
  static LASTBIT_INLINE Partial start() { return identity(); }
  static LASTBIT_INLINE Partial add(const Partial& state, NoGuide::State, const Element& x,
                                    const Element& /*term*/) {
    return Guide::push(state, x);
  }
  static LASTBIT_INLINE State close(const Partial& state) { return state; }
};

/// The largest number of the first input. Floats need not be widened for that.
template <class Number>
struct MaximumPass : Maximum {
  using Element = Number;
  using Partial = Number;

  static LASTBIT_INLINE Number of(Number x) { return x; }
  static LASTBIT_INLINE Number start() { return -std::numeric_limits<float>::infinity(); }
  static LASTBIT_INLINE Number add(Number peak, NoGuide::State, Number x, Number /*term*/) {
    return max(x, peak);
  }

  static LASTBIT_INLINE Real close(Number peak) {
    if constexpr (std::is_same_v<Number, Single>) {
      return to_real(peak);
    } else {
      return peak;
    }
  }
};

/// The lanes that hold an op's items as they are.
template <class Op>
using NumberOf = std::conditional_t<IsNarrow<Op>, Single, Real>;

template <class Op, std::derived_from<Maximum> Guide>
struct GuidePass<Op, Guide, true> : MaximumPass<Single> {};

/// An op's result, for an element or for a row.
template <class Op>
auto result_of() {
  if constexpr (HasOutput<Op>) {
    return decltype(output_of(std::declval<Op>(), std::declval<SummaryOf<Op>>(), {},
                              std::declval<typename Op::Element>()))();
  } else {
    return SummaryOf<Op>();
  }
}

template <class Op>
inline constexpr int kResultChannels = kChannels<decltype(result_of<Op>())>;

/// Adds the steps of the lanes from `lane` on. If `kept` is not null, each step's term goes there,
/// `pitch` apart.
template <class Pass, bool kPrefetches, bool kPrefetchesOutput, class OwnBlock>
LASTBIT_INLINE typename Pass::Partial add_steps(typename Pass::Partial partial,
                                                const OwnBlock& block, int lane,
                                                const typename GuideOf<Pass>::Fold::State& guide,
                                                TermOf<Pass>* kept, int pitch) {
  using Element = typename Pass::Element;
  // A long formula and a large sum would not fit the registers together.
  constexpr bool kAddsLater = HasGuide<Pass> && sizeof(partial) > 2 * sizeof(Real);
  TermOf<Pass> own[kAddsLater ? kBlockSteps : 1];
  if (kAddsLater && kept == nullptr) {
    kept = own;
    pitch = 1;
  }
  for (int step = 0; step < block.steps; ++step) {
    if constexpr (kPrefetches) block.template prefetch_inputs<kChannels<Element>>(step, lane);
    if constexpr (kPrefetchesOutput) block.prefetch_output(step, lane);
    const auto x = block.template get<Element>(step, lane);
    // GCC 12 would copy a const one through memory.
    TermOf<Pass> term = term_of<Pass>(guide, x);
    if (kAddsLater || (ReusesTerms<Pass> && kept != nullptr)) kept[step * pitch] = term;
    if constexpr (!kAddsLater) partial = Pass::add(partial, guide, x, term);
  }
  for (int step = 0; kAddsLater && step < block.steps; ++step) {
    partial =
        Pass::add(partial, guide, block.template get<Element>(step, lane), kept[step * pitch]);
  }
  return partial;
}

/// Writes the results of the lanes from `lane` on, from the terms that were kept if there are any.
template <bool kNumbers, class Op, class OwnBlock>
LASTBIT_INLINE void write_steps(const Op& op, const OwnBlock& block, int lane,
                                const typename GuideOf<Op>::Fold::State& guide,
                                const SummaryOf<Op>& summary,
                                [[maybe_unused]] const TermOf<Op>* kept,
                                [[maybe_unused]] int pitch) {
  using Element = typename Op::Element;
  if constexpr (ReusesTerms<Op>) {
    if (kept != nullptr) {
      for (int step = 0; step < block.steps; ++step) {
        block.template put<kNumbers>(
            step, lane,
            op.output(summary, block.template get<Element>(step, lane), kept[step * pitch]));
      }
      return;
    }
  }
  for (int step = 0; step < block.steps; ++step) {
    block.prefetch_inputs(step, lane);
    block.prefetch_output(step, lane);
    block.template put<kNumbers>(
        step, lane, output_of(op, summary, guide, block.template get<Element>(step, lane)));
  }
}

/// Merges states that lie `stride` apart into the first, in a tree.
template <class Fold>
void merge_pairwise(typename Fold::State* states, std::int64_t count, std::int64_t stride) {
  for (std::int64_t distance = 1; distance < count; distance *= 2) {
    for (std::int64_t i = 0; i + distance < count; i += 2 * distance) {
      merge_into<Fold>(states[i * stride], states[(i + distance) * stride]);
    }
  }
}

LASTBIT_END_LANES
