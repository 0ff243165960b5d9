// Sums one packed run for an op of math/row_op.h, whose Guide can only be the Maximum.
//
// Each lane of a strip adds at most 33 terms of a block. The lanes and then the blocks are merged
// pairwise, so no term passes through more than 100 additions.
#pragma once

#include <span>
#include <vector>

#include "cpu/packed.h"
#include "cpu/parallel.h"
#include "math/row_op.h"

LASTBIT_BEGIN_LANES

/// The unit of work for threads within a run.
inline constexpr std::int64_t kChunk = 1 << 15;

template <class Stored>
double peak_of(const Stored* elements, std::int64_t count) {
  if (count <= kChunk) return largest(elements, count);
  std::vector<double> peaks(Part::count_in(count, kChunk));
  cpu::parallel_for(std::ssize(peaks), kChunk, [&](std::int64_t chunk) {
    const Part part = Part::of(count, kChunk, chunk);
    peaks[chunk] = largest(elements + part.first, part.count);
  });
  return std::ranges::max(peaks);
}

/// While a row is summed, the next is fetched for its first pass, if the cache can hold it.
template <class Stored>
std::int64_t ahead_of_row(std::int64_t length) {
  const auto bytes = static_cast<std::int64_t>(length * sizeof(Stored));
  return bytes > 64 * kAhead ? kAhead : std::max(bytes, kAhead);
}

template <class Op>
LASTBIT_INLINE typename GuideOf<Op>::Fold::State guide_from([[maybe_unused]] Real peak) {
  if constexpr (HasGuide<Op>) {
    return peak;
  } else {
    return {};
  }
}

template <class Op, class Stored>
struct PackedFold {
  using State = typename Op::State;
  using Total = LaneOf<State>;

  const Stored* elements;
  double peak = 0;
  /// The distance to prefetch while summing, in bytes from the current element.
  std::int64_t ahead = kAhead;
  /// For an op with output(): the memory that its results will go to, which is prefetched.
  const Stored* output = nullptr;
  /// Where to keep the terms of an op with kReusesTerms, or null. Each field of the State has an
  /// array, and these are `terms_stride` apart.
  double* terms = nullptr;
  std::int64_t terms_stride = 0;

  [[nodiscard]] LASTBIT_INLINE Total total(std::int64_t count) const {
    return count < kBlock + kStrip ? block({0, count}) : chunks(count);
  }

 private:
  static constexpr std::int64_t kBlock = 32 * kStrip;

  static LASTBIT_OUTLINE Total merge_pairwise(std::span<Total> totals) {
    for (std::size_t distance = 1; distance < totals.size(); distance *= 2) {
      for (std::size_t i = 0; i + distance < totals.size(); i += 2 * distance) {
        totals[i] = first_lanes(
            Op::merge(in_every_lane<State>(totals[i]), in_every_lane<State>(totals[i + distance])));
      }
    }
    return totals[0];
  }

  [[nodiscard]] Total blocks(Part chunk) const {
    Total totals[kChunk / kBlock];
    const std::int64_t count = Part::count_in(chunk.count, kBlock);
    for (std::int64_t index = 0; index < count; ++index) {
      const Part part = Part::of(chunk.count, kBlock, index);
      totals[index] = block({chunk.first + part.first, part.count});
    }
    return merge_pairwise(std::span(totals).first(count));
  }

  [[nodiscard]] Total chunks(std::int64_t count) const {
    if (count <= kChunk) return blocks({0, count});
    std::vector<Total> totals(Part::count_in(count, kChunk));
    cpu::parallel_for(std::ssize(totals), kChunk, [&](std::int64_t chunk) {
      totals[chunk] = blocks(Part::of(count, kChunk, chunk));
    });
    return merge_pairwise(totals);
  }

  [[nodiscard]] LASTBIT_INLINE State term(std::int64_t i) const {
    const State value = term_of<Op>(guide_from<Op>(peak), load(elements + i));
    if constexpr (ReusesTerms<Op>) {
      for (int index = 0; terms != nullptr && index < kFields<State>; ++index) {
        store(field_of(value, index), terms + index * terms_stride + i);
      }
    }
    return value;
  }

  /// The terms of the vector at `i`, leaving out those before `counted`, which are already summed.
  [[nodiscard]] LASTBIT_OUTLINE State tail(std::int64_t i, std::int64_t counted) const {
    double positions[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) positions[lane] = lane;
    const Mask is_counted = load(positions) < static_cast<double>(counted - i);
    return select_fields(is_counted, Op::identity(), term(i));
  }

  [[nodiscard]] LASTBIT_OUTLINE Total block(Part part) const {
    // The compiler can keep a local copy's fields in registers, since no store can alias them.
    const PackedFold own = *this;
    const std::int64_t end = part.first + part.count;
    const std::int64_t whole = end - part.count % kStrip;
    State states[kStripGroups];
    for (int group = 0; group < kStripGroups; ++group) {
      State state = Op::identity();
      for (std::int64_t i = part.first + group * kLanes; i < whole; i += kStrip) {
        prefetch<2>(own.elements + i, own.ahead);
        if constexpr (HasOutput<Op>) prefetch<2>(own.output + i, 0);
        state = Op::merge(state, own.term(i));
      }
      if (whole < end) state = Op::merge(state, tail(end - kStrip + group * kLanes, whole));
      states[group] = state;
    }
    return first_lanes(merge_strip<Op>(states));
  }
};

LASTBIT_END_LANES
