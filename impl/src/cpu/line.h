// Moves the elements of one row, of any dtype and strides, to and from contiguous items.
#pragma once

#include <span>

#include "cpu/channel.h"
#include "cpu/convert.h"

namespace lastbit::cpu {

/// A row, or a column of a segment. Its element j lies at start + plan.steps.offsets(j).
struct Line {
  Offsets start;
  std::int64_t length;

  static Line of_row(const Plan& plan, std::int64_t row) {
    return {plan.rows.offsets(row), plan.steps.count()};
  }
};

/// Reads `count` elements from `first` on, at most kTile. It may overwrite `to` up to the next
/// multiple of kStrip.
template <class Item>
void gather(const Plan& plan, const Converter& converter, const Channel& channel, const Line& line,
            std::int64_t first, int count, Item* to);

/// The reverse, which reads `from` up to the next multiple of kStrip.
template <class Item>
void scatter(const Plan& plan, const Converter& converter, const Channel& channel, const Line& line,
             std::int64_t first, int count, const Item* from);

/// Stores the one result of each of up to kStrip lines, from kStrip items, unless its bit is set in
/// `skipped`.
template <class Item>
void scatter_results(const Converter& converter, const Channel& channel,
                     std::span<const Line> lines, std::uint32_t skipped, const Item* from);

}  // namespace lastbit::cpu
