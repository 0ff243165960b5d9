// What an op that sums over rows supplies to an engine: Element, kPadding, and
//
//   State, identity(), merge(State, State)     an associative sum; commutative too, with output()
//   Guide                                      optional: a fold that runs first, like Maximum
//   term(guide, Element) -> State              or, with no Guide, of(Element) -> State
//   finish(guide, State, length) -> Summary    for a reduction, this is the result
//   output(Summary, Element, term)             only if there is a result for each element
//   kReusesTerms                               optional: output() reads the term, so keep it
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
using SummaryOf = decltype(Op::finish(std::declval<typename GuideOf<Op>::Fold::State>(),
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

LASTBIT_END_LANES
