#include "core/nest.h"

#include <cstdlib>

namespace lastbit {
namespace {

bool continues(const Loop& outer, const Loop& inner) {
  for (int operand = 0; operand < kMaxOperands; ++operand) {
    if (outer.stride[operand] != inner.stride[operand] * inner.count) return false;
  }
  return true;
}

}  // namespace

Nest::Nest(std::vector<Loop> loops) {
  // Stable, without the allocation of std::stable_sort, which a tiny call would feel.
  const auto is_outer = [](const Loop& a, const Loop& b) {
    return std::abs(a.stride[0]) > std::abs(b.stride[0]);
  };
  for (auto next = loops.begin(); next != loops.end(); ++next) {
    std::rotate(std::upper_bound(loops.begin(), next, *next, is_outer), next, next + 1);
  }
  fuse(loops);
}

Nest Nest::in_order(const std::vector<Loop>& loops) {
  Nest nest;
  nest.fuse(loops);
  return nest;
}

void Nest::fuse(const std::vector<Loop>& loops) {
  for (const Loop& loop : loops) {
    if (loop.count == 1) continue;
    count_ *= loop.count;
    if (!loops_.empty() && continues(loops_.back(), loop)) {
      loops_.back() = {loops_.back().count * loop.count, loop.stride};
    } else {
      loops_.push_back(loop);
    }
  }
  if (count_ <= 1) loops_ = {{count_, {}}};
}

Offsets Nest::nested_offsets(std::int64_t index) const {
  Offsets offsets{};
  for (auto loop = loops_.rbegin(); index != 0; ++loop) {
    const bool outermost = loop + 1 == loops_.rend();
    const std::int64_t position = outermost ? index : index % loop->count;
    index = outermost ? 0 : index / loop->count;
    for (int operand = 0; operand < kMaxOperands; ++operand) {
      offsets[operand] += position * loop->stride[operand];
    }
  }
  return offsets;
}

}  // namespace lastbit
