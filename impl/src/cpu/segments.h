// Shares out the segments of a plan so that lanes and threads stay busy, whatever their lengths.
#pragma once

#include <functional>
#include <span>

#include "cpu/panel.h"
#include "cpu/runs.h"

namespace lastbit::cpu {

/// They are called on any thread. A segment's way depends only on its length and columns.
struct SegmentWays {
  /// For short segments of about one length, with a lane for each column.
  std::function<void(const Panel&)> on_panel;
  /// For any other alone, with its columns as the rows.
  std::function<void(const Plan&)> on_plan;
  /// Only for packed data with one column. It takes all that fill a strip, up to kStrip at a time.
  std::function<void(std::span<const Run>)> on_runs{};
};

void for_each_segment(const Plan& plan, const Converter& converter, const SegmentWays& ways);

/// What `on_plan` would be given.
Plan segment_plan(const Plan& plan, std::int64_t segment);

}  // namespace lastbit::cpu
