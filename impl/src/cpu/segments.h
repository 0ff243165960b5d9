// Shares out the segments of a plan so that lanes and threads stay busy, whatever their lengths.
#pragma once

#include <functional>
#include <span>

#include "cpu/panel.h"

namespace lastbit::cpu {

/// What to do with each kind of segment, on any thread. Which of them gets a segment depends only
/// on its length and its number of columns.
struct SegmentHandlers {
  /// For short segments of about one length, with a lane for each column.
  std::function<void(Panel&)> on_panel;
  /// For up to kStrip longer segments that have one column.
  std::function<void(std::span<const Line>)> on_lines;
  /// For any other segment, as a plan whose rows are its columns.
  std::function<void(const Plan&)> on_plan;
  /// The least length for on_lines.
  std::int64_t shortest_line;
};

void for_each_segment(const Plan& plan, const Converter& converter,
                      const SegmentHandlers& handlers);

}  // namespace lastbit::cpu
