// Cuts the rows of a scan into pieces, so that a few long rows still fill every lane and thread.
#pragma once

#include <cstdint>

#include "cpu/panel.h"

namespace lastbit::cpu {

/// Each row is `per_row()` whole pieces and then a shorter remainder, which may be empty. Lanes
/// are numbered with all whole pieces first and the remainders after them.
class ScanCuts {
 public:
  explicit ScanCuts(const Plan& plan);

  /// With 1, a piece is a whole row.
  [[nodiscard]] std::int64_t per_row() const { return per_row_; }
  [[nodiscard]] std::int64_t lanes() const { return (per_row_ + 1) * rows_; }

  /// `index` may be per_row(), for the remainder.
  [[nodiscard]] std::int64_t lane(std::int64_t row, std::int64_t index) const;

  [[nodiscard]] std::int64_t whole_panels() const { return divide_up(per_row_ * rows_, width_); }
  [[nodiscard]] std::int64_t panels() const;
  [[nodiscard]] std::int64_t panel_elements() const { return width_ * length_; }

  [[nodiscard]] std::int64_t first_lane(std::int64_t panel) const;
  [[nodiscard]] int lane_count(std::int64_t panel) const;
  [[nodiscard]] std::int64_t row_of(std::int64_t lane) const { return lane % rows_; }

  /// Adds the lanes of panel `index` to an empty one.
  void fill(Panel& panel, std::int64_t index) const;

 private:
  std::int64_t rows_;
  std::int64_t length_;
  std::int64_t per_row_;
  std::int64_t remainder_;
  std::int64_t width_;
};

}  // namespace lastbit::cpu
