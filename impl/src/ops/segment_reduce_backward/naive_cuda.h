#pragma once

#include "naive/plain.h"
#include "ops/segment_reduce_backward/gaps.h"

LASTBIT_BEGIN_LANES

template <class Total>
struct NaiveSegmentSlope;

template <class T, Reduce kReduce>
struct NaiveSegmentSlope<PlainTotal<T, kReduce>> : PlainTotal<T, kReduce> {
  using Total = PlainTotal<T, kReduce>;
  using Element = Member;
  static constexpr int kPackItems = 4;

  static LASTBIT_INLINE T of(Member x) { return T(x.data); }

  /// The forward result, or what a sum's gradient is divided by.
  [[nodiscard]] LASTBIT_INLINE T finish(NoGuide::State, T total, Real length) const {
    return T(!Total::kAdds ? Total::finish({}, total, length) : this->is_mean ? length : 1);
  }

  static LASTBIT_INLINE Real output(T y, Member x) {
    if (Total::kAdds) return T(x.gradient) / y;
    return kReduce == Reduce::prod ? T(x.gradient) * y / T(x.data)
           : T(x.data) == y        ? x.gradient
                                   : 0;
  }
};

inline const char* naive_segment_reduce_backward_description() {
  return "g y / x for a product and all of g for a tie, with a thread for each segment";
}

void naive_segment_reduce_backward(const Plan& plan, const auto& engines) {
  clear_gaps(plan, engines);
  with_plain_total(plan, plan.options.reduce,
                   [&](auto op) { engines.segments(NaiveSegmentSlope<decltype(op)>{op}); });
}

LASTBIT_END_LANES
