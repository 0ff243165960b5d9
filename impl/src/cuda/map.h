// The kernel body for pointwise ops: a thread takes one pack.
#pragma once

#include "cuda/pack.h"
#include "cuda/team.h"

LASTBIT_BEGIN_LANES

template <class Op>
struct MapBody {
  using Items = Pack<Op>;
  static constexpr bool kNeedsAllRegisters = IsWide<Op> && parts_of<typename Op::Element>(0) == 2;

  Access access;
  Op op;

  template <class Team>
  LASTBIT_INLINE void operator()(Team& /*thread*/, std::int64_t item) const {
    const std::int64_t first = item * Items::kItems;
    Items pack;
    pack.load(access, 0, first, access.steps.count);
    pack.store(access, 0, first, [&](int, const auto& x) { return op.apply(x); });
  }
};

LASTBIT_END_LANES
