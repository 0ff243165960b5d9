// What every primitive does with cells: bounds of float64 rounding, and the noise of one rounding.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "oracle/graph.h"

namespace lastbit::oracle::graph {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// The relative error of one float64 operation, in any rounding mode.
inline constexpr double kEpsilon = 0x1p-52;
/// That allowed to a function of the C library: 16 ULP, where glibc documents at most 5 for these.
inline constexpr double kLibraryError = 0x1p-48;
/// Covers every underflow. Its square is still normal, which keeps the arithmetic on radii fast.
inline constexpr double kTiny = 0x1p-500;
/// Covers the roundings in the few operations that compute a radius.
inline constexpr double kUpward = 1 + 0x1p-40;

/// A smooth function's slope is the steepest within this many standard deviations.
inline constexpr double kSmoothReach = 4;
/// A kink or a jump counts within this many, which is as far as an error can go and still pass.
inline constexpr double kJumpReach = 16;

inline double squared(double x) { return x * x; }

/// The variance for a result that may be off by a whole jump: three standard deviations.
inline double jump_variance(double jump) { return squared(jump / 3); }

inline Cell exactly(double value) { return {value, 0, 0, 0, 0}; }
inline bool is_exact(const Cell& x) { return x.radius == 0 && x.variance == 0; }
inline bool is_zero(const Cell& x) { return x.mid == 0 && x.radius == 0; }

/// Whether the balls are too close to say which exact value is the larger.
inline bool overlap(const Cell& a, const Cell& b) {
  const double radius = a.radius + b.radius;
  return radius != 0 && !(std::fabs(a.mid - b.mid) > radius * kUpward);
}

/// Whether honest code might order the two differently from their midpoints.
inline bool within_noise(const Cell& a, const Cell& b) {
  if (is_exact(a) && is_exact(b)) return false;
  const double gap = std::fabs(a.mid - b.mid);
  return overlap(a, b) || !(squared(gap) > squared(kJumpReach) * (a.variance + b.variance));
}

/// Finishes the cells of one step.
class Rounder {
 public:
  explicit Rounder(const Step& step)
      : rounding_(step.rounding.value_or(Rounding{0, 0, kInfinity})),
        unit_(rounding_.unit * step.weight),
        is_integer_(step.is_integer) {}

  /// The unit roundoff times the step's weight.
  [[nodiscard]] double unit() const { return unit_; }
  [[nodiscard]] const Rounding& rounding() const { return rounding_; }

  /// Whether rounding would leave the number as it is.
  [[nodiscard]] bool holds(double x) const {
    if (x == 0 || !std::isfinite(x)) return true;
    if (rounding_.unit == 0) return std::fabs(x) <= rounding_.largest;
    const double spacing = std::max(std::ldexp(2 * rounding_.unit, std::ilogb(x)), rounding_.least);
    return std::fabs(x) <= rounding_.largest && x / spacing == std::rint(x / spacing);
  }

  /// Adds the noise of rounding a result. An exact zero stays exact.
  [[nodiscard]] Cell operator()(Cell x) const {
    const double size = std::fabs(x.mid);
    const double safe = rounding_.largest / 2;
    if (!(size + x.radius < safe && x.variance < squared(safe / kSmoothReach))) [[unlikely]] {
      x = extreme(x);
      if (!std::isfinite(x.mid)) return x;
    }
    if (is_integer_ && x.radius < 0.5) {
      x.mid = std::rint(x.mid);
      x.radius = 0;
    }
    if (size + x.radius + x.variance != 0) {
      x.variance += squared(unit_ * size) + squared(rounding_.least);
    }
    return x;
  }

 private:
  /// A number that is not finite has no radius and no noise. A bound that is NaN means unbounded.
  [[nodiscard]] Cell extreme(Cell x) const {
    if (!std::isfinite(x.mid)) return {x.mid, 0, 0, 0, x.flags};
    if (std::isnan(x.radius)) x.radius = kInfinity;
    if (!(x.variance < kInfinity)) return {x.mid, x.radius, kInfinity, 0, x.flags | kOnEdge};
    if (std::fabs(x.mid) + kSmoothReach * std::sqrt(x.variance) > rounding_.largest) {
      x.flags |= kOverflows;
    }
    return x;
  }

  Rounding rounding_;
  double unit_;
  bool is_integer_;
};

}  // namespace lastbit::oracle::graph
