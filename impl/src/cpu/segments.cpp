#include "cpu/segments.h"

#include <array>
#include <bit>
#include <utility>

#include "cpu/parallel.h"

namespace lastbit::cpu {
namespace {

// Class c has the lengths from 2^(c-1) + 1 to 2^c, so at most half of a panel is padding.
constexpr int kClasses = 8;
constexpr std::int64_t kLongestShort = 1 << (kClasses - 1);
// A segment costs about this many elements besides its own.
constexpr std::int64_t kOverhead = 8;

// Each task's first segment, and then their count.
std::vector<std::int64_t> cut_into_tasks(const Plan& plan) {
  const std::int64_t columns = plan.segments->columns.count();
  const std::int64_t count = plan.rows.count() / columns;
  std::vector<std::int64_t> starts;
  std::int64_t work = kTaskElements;
  for (std::int64_t segment = 0; segment < count; ++segment) {
    if (work >= kTaskElements) {
      starts.push_back(segment);
      work = 0;
    }
    work += (plan.segments->extent(segment).length + kOverhead) * columns;
  }
  starts.push_back(count);
  return starts;
}

// Written in place and field by field: a copy of the offsets would wait for their stores.
void find_start(const Plan& plan, std::int64_t row, std::int64_t first, Offsets& start) {
  const Offsets& step = plan.steps.stride();
  if (plan.rows.loops().size() == 1) {
    const Offsets& stride = plan.rows.stride();
    for (int i = 0; i < kMaxOperands; ++i) start[i] = row * stride[i] + first * step[i];
  } else {
    const Offsets origin = plan.rows.offsets(row);
    for (int i = 0; i < kMaxOperands; ++i) start[i] = origin[i] + first * step[i];
  }
}

// Points `one`, a copy of the plan, at a segment.
void narrow_to(const Plan& plan, std::int64_t segment, Plan& one) {
  const auto [first, length] = plan.segments->extent(segment);
  const Offsets row = plan.rows.offsets(segment * one.rows.count());
  const Offsets& stride = plan.steps.stride();
  for (std::size_t i = 0; i < one.operands.size(); ++i) {
    one.operands[i].data = plan.operands[i].data + row[i] + first * stride[i];
  }
  one.steps = Nest::in_order({{length, stride}});
}

}  // namespace

void for_each_segment(const Plan& plan, const Converter& converter,
                      const SegmentHandlers& handlers) {
  if (plan.rows.count() == 0) return;
  const std::int64_t columns = plan.segments->columns.count();
  const std::vector<std::int64_t> starts = cut_into_tasks(plan);
  parallel_for(std::ssize(starts) - 1, kTaskElements, [&](std::int64_t task) {
    std::optional<Plan> one;
    Line lines[kStrip];
    std::size_t line_count = 0;
    std::array<std::unique_ptr<Panel>, kClasses> panels;
    for (std::int64_t segment = starts[task]; segment < starts[task + 1]; ++segment) {
      const auto [first, length] = plan.segments->extent(segment);
      if (length >= handlers.shortest_line && columns == 1) {
        lines[line_count].length = length;
        find_start(plan, segment, first, lines[line_count++].start);
        if (line_count == kStrip) handlers.on_lines({lines, std::exchange(line_count, 0)});
        continue;
      }
      if (length > kLongestShort || columns >= kStrip) {
        if (!one) one.emplace(plan).rows = plan.segments->columns;
        narrow_to(plan, segment, *one);
        handlers.on_plan(*one);
        continue;
      }
      const auto own = static_cast<int>(std::bit_width(std::max<std::uint64_t>(length, 1) - 1));
      std::unique_ptr<Panel>& panel = panels[own];
      if (!panel) panel = std::make_unique<Panel>(plan, converter);
      if (panel->lanes() + columns > std::clamp(kTile >> own, kStrip, kMostLanes)) {
        handlers.on_panel(*panel);
        panel->clear();
      }
      for (std::int64_t row = segment * columns; row < (segment + 1) * columns; ++row) {
        find_start(plan, row, first, panel->add_lane(length));
      }
    }
    if (line_count > 0) handlers.on_lines({lines, line_count});
    for (const std::unique_ptr<Panel>& panel : panels) {
      if (panel) handlers.on_panel(*panel);
    }
  });
}

}  // namespace lastbit::cpu
