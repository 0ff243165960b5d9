// What an op that sums over rows supplies to an engine: Element, kPadding, and
//
//   State, identity(), merge(State, State)     an associative sum; commutative too, with output()
//   Guide                                      optional: a fold that runs first, like Maximum
//   term(guide, Element) -> State              or, with no Guide, of(Element) -> State
//   finish(guide, State, length) -> Summary    for a reduction, this is the result
//   output(Summary, Element)                   only if there is a result for each element
//   kReusesTerms                               optional: output() takes the term too, so keep it
//   packed() -> an op                          optional: its form for the engines of cpu/packed.h
//   kMayDecline                                optional, in that form: NaN sends a row to the other
//
// finish() and output() may read members of the op, which hold its options.
#pragma once

#include <utility>

#include "lanes/lanes.h"

LASTBIT_BEGIN_LANES

template <class Op>
concept HasGuide = requires {
  typename Op::Guide;
};

template <class Op>
concept HasOutput = requires {
  &Op::output;
};

template <class Op>
concept ReusesTerms = Op::kReusesTerms;

template <class Op>
concept HasPackedForm = requires(Op op) {
  op.packed();
};

template <class Op>
concept MayDecline = Op::kMayDecline;

struct NoGuide {
  struct State {};
};

template <class Op>
struct GuideOf {
  using Fold = NoGuide;
};

template <HasGuide Op>
struct GuideOf<Op> {
  using Fold = typename Op::Guide;
};

template <class Op>
using SummaryOf =
    decltype(std::declval<Op>().finish(std::declval<typename GuideOf<Op>::Fold::State>(),
                                       std::declval<typename Op::State>(), std::declval<Real>()));

template <class Op>
LASTBIT_INLINE typename Op::State term_of(const typename GuideOf<Op>::Fold::State& guide,
                                          const typename Op::Element& element) {
  if constexpr (HasGuide<Op>) {
    return Op::term(guide, element);
  } else {
    return Op::of(element);
  }
}

/// An element's result, with its term computed anew if that is needed.
template <class Op>
LASTBIT_INLINE auto output_of(const Op& op, const SummaryOf<Op>& summary,
                              const typename GuideOf<Op>::Fold::State& guide,
                              const typename Op::Element& element) {
  if constexpr (ReusesTerms<Op>) {
    return op.output(summary, element, term_of<Op>(guide, element));
  } else {
    return op.output(summary, element);
  }
}

LASTBIT_END_LANES
