// Running sums of exponentials, for scans. They are kept relative to an anchor: the multiple of
// A::kAnchorStep that is nearest the running maximum. A term is therefore rescaled only a few times
// before it is negligible, however gently the maximum rises, and their errors cannot pile up.
#pragma once

#include "math/weights.h"

LASTBIT_BEGIN_LANES

template <class A, int kSums>
struct AnchoredSums {
  using Number = typename A::Number;

  struct State {
    Real anchor;
    Number sums[kSums];
  };

  static LASTBIT_INLINE State identity() {
    State state;
    state.anchor = -kLargest;
    for (Number& sum : state.sums) sum = A::zero();
    return state;
  }

  /// Finite, and never lower for a higher x.
  static LASTBIT_INLINE Real anchor_for(Real x) {
    const Real finite = clamp(x, -kLargest, kLargest);
    const Real nearest =
        (fma(finite, 1 / A::kAnchorStep, kIntegerShift) - kIntegerShift) * A::kAnchorStep;
    return select(abs(finite) < A::kAnchorStep * 0x1p51, nearest, finite);
  }

  /// The same sums, relative to the higher of the two anchors.
  static LASTBIT_INLINE State raised(const State& state, Real anchor) {
    return any(anchor > state.anchor) ? rescale(state, anchor) : state;
  }

  static LASTBIT_OUTLINE State merge(const State& a, const State& b) {
    const Mask rises = b.anchor > a.anchor;
    State low;
    low.anchor = min(a.anchor, b.anchor);
    for (int i = 0; i < kSums; ++i) low.sums[i] = select(rises, a.sums[i], b.sums[i]);
    State total = raised(low, max(a.anchor, b.anchor));
    for (int i = 0; i < kSums; ++i)
      total.sums[i] = total.sums[i] + select(rises, b.sums[i], a.sums[i]);
    return total;
  }

 private:
  static LASTBIT_OUTLINE State rescale(State state, Real anchor) {
    const Mask rises = anchor > state.anchor;
    const Real top = select(rises, anchor, state.anchor);
    const auto factor = A::decay(state.anchor, top);
    for (Number& sum : state.sums) sum = select(rises, sum * factor, sum);
    state.anchor = top;
    return state;
  }
};

LASTBIT_END_LANES
