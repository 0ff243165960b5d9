// Shares out the segments of a plan so that lanes and threads stay busy, whatever their lengths.
#pragma once

#include <functional>
#include <span>

#include "cpu/panel.h"
#include "cpu/runs.h"

namespace lastbit::cpu {

/// What to do with each kind of segment, on any thread. Which of them gets a segment depends only
/// on its length and its number of columns.
struct SegmentHandlers {
  /// For short segments of about one length, with a lane for each column.
  std::function<void(const Panel&)> on_panel;
  /// For one longer segment, as a plan whose rows are its columns.
  std::function<void(const Plan&)> on_plan;
  /// Optional, for contiguous data with one column. It gets every segment of at least kStrip
  /// elements, up to kStrip segments at a time.
  std::function<void(std::span<const Run>)> on_runs{};
};

void for_each_segment(const Plan& plan, const Converter& converter,
                      const SegmentHandlers& handlers);

/// One segment, as SegmentHandlers::on_plan is given it.
Plan segment_plan(const Plan& plan, std::int64_t segment);

}  // namespace lastbit::cpu
