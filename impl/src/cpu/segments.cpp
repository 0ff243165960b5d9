#include "cpu/segments.h"

#include <array>
#include <bit>
#include <numeric>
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
  // It rises with the segment, since each batch counts as a whole axis.
  const auto work_before = [&](std::int64_t segment) {
    const std::int64_t batch = segment / plan.segments->boundaries.per_batch;
    const std::int64_t elements = batch * plan.steps.count() + plan.segments->extent(segment).first;
    return (elements + segment * kOverhead) * columns;
  };
  std::vector<std::int64_t> starts;
  for (std::int64_t low = 0; low < count;) {
    const std::int64_t enough = work_before(starts.emplace_back(low++)) + kTaskElements;
    for (std::int64_t high = std::min(count, low + kTaskElements / kOverhead); low < high;) {
      const std::int64_t middle = std::midpoint(low, high);
      work_before(middle) < enough ? low = middle + 1 : high = middle;
    }
  }
  starts.push_back(count);
  return starts;
}

// Holds its own copies, which no store can alias.
class StartFinder {
 public:
  explicit StartFinder(const Plan& plan)
      : nested_(plan.rows.loops().size() > 1 ? &plan.rows : nullptr),
        stride_(plan.rows.stride()),
        step_(plan.steps.stride()) {}

  // In place and field by field, since a copy of the offsets would wait for their stores.
  void operator()(std::int64_t row, std::int64_t first, Offsets& start) const {
    for (int i = 0; i < kMaxOperands; ++i) start[i] = row * stride_[i] + first * step_[i];
    if (nested_ == nullptr) return;
    const Offsets origin = nested_->offsets(row);
    for (int i = 0; i < kMaxOperands; ++i) start[i] = origin[i] + first * step_[i];
  }

 private:
  const Nest* nested_;
  Offsets stride_;
  Offsets step_;
};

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
    const StartFinder find_start(plan);
    const Segments& segments = *plan.segments;
    const std::int64_t shortest_line = columns == 1 ? handlers.shortest_line : INT64_MAX;
    for (std::int64_t segment = starts[task], end = starts[task + 1]; segment < end; ++segment) {
      const auto [first, length] = segments.extent(segment);
      if (length >= shortest_line) {
        lines[line_count].length = length;
        find_start(segment, first, lines[line_count++].start);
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
        find_start(row, first, panel->add_lane(length));
      }
    }
    if (line_count > 0) handlers.on_lines({lines, line_count});
    for (const std::unique_ptr<Panel>& panel : panels) {
      if (panel) handlers.on_panel(*panel);
    }
  });
}

}  // namespace lastbit::cpu
