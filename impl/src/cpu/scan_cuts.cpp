#include "cpu/scan_cuts.h"

#include <algorithm>

namespace lastbit::cpu {
namespace {

// Cutting rows costs a second pass over them, so it is kept for those that need it. The rule sees
// only the shape, which keeps results apart from the thread count.
std::int64_t piece_length(std::int64_t rows, std::int64_t length) {
  // Not a power of two, so that the lanes fall in different cache sets.
  constexpr std::int64_t kLongest = 2080;
  const bool idle_lanes = rows <= kStrip / 2 && length >= 64;
  const bool idle_threads = rows < 8 * kStrip && length >= 32 * kLongest;
  if (!idle_lanes && !idle_threads) return length;
  const std::int64_t per_strip = std::max<std::int64_t>(kStrip / rows, 1);
  const std::int64_t pieces = per_strip * divide_up(length, per_strip * kLongest);
  return std::max<std::int64_t>(length / pieces, 16);
}

}  // namespace

ScanCuts::ScanCuts(const Plan& plan)
    : rows_(plan.rows.count()),
      length_(piece_length(rows_, plan.steps.count())),
      per_row_(plan.steps.count() / length_),
      remainder_(plan.steps.count() % length_),
      width_(per_row_ == 1 ? lanes_per_panel(plan, length_) : kStrip) {}

std::int64_t ScanCuts::lane(std::int64_t row, std::int64_t index) const {
  return index * rows_ + row;
}

std::int64_t ScanCuts::panels() const {
  return whole_panels() + (remainder_ > 0 ? divide_up(rows_, width_) : 0);
}

std::int64_t ScanCuts::first_lane(std::int64_t panel) const {
  if (panel < whole_panels()) return panel * width_;
  return per_row_ * rows_ + (panel - whole_panels()) * width_;
}

int ScanCuts::lane_count(std::int64_t panel) const {
  const std::int64_t end = panel < whole_panels() ? per_row_ * rows_ : lanes();
  return static_cast<int>(std::min(width_, end - first_lane(panel)));
}

void ScanCuts::fill(Panel& panel, std::int64_t index) const {
  const std::int64_t length = index < whole_panels() ? length_ : remainder_;
  const std::int64_t end = first_lane(index) + lane_count(index);
  for (std::int64_t lane = first_lane(index); lane < end;) {
    const std::int64_t count = std::min(end - lane, rows_ - lane % rows_);
    panel.add_rows(lane % rows_, count, length, lane / rows_ * length_);
    lane += count;
  }
}

}  // namespace lastbit::cpu
