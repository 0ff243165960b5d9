// The interface between an op that sums over rows and the engines. Every such op has:
//
//   Element, kPadding                          one element of each input, and values that add
//   nothing State, identity(), merge(State, State)     an associative sum, which must also be
//   commutative
//                                              if the op has output()
//   of(Element) -> State                       an element's term of that sum
//   finish(guide, State, length) -> Summary    what is kept of a row; a reduction's result
//
// It may also have:
//
//   Guide                        a fold over the row that runs first, such as Maximum. The op then
//                                has term(guide, Element) in place of of().
//   output(Summary, Element)     the result for one element, if the op is not a reduction
//   kReusesTerms                 true if output() takes the element's term as a third argument, so
//                                that an engine can keep the terms and not compute them twice
//   packed()                     a faster form of the op, for the engines of cpu/packed.h
//   kMayDecline                  on a packed form: true if it returns NaN for a row on which its
//                                error bound does not hold. The engine then runs the general form.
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
