// The primitives with a kink or a jump. Where honest code could land on either side of a jump, the
// cell is on an edge, and its variance allows for both.
#pragma once

#include "arithmetic.h"

namespace lastbit::oracle::graph {

struct Abs {
  static Interval interval(const Interval& x) { return abs(x); }
  static Cell ball(const Rounder& round, const Cell& x) {
    return std::signbit(x.mid) ? Neg::ball(round, x) : x;
  }
};

struct Max {
  static Interval interval(const Interval& a, const Interval& b) { return max(a, b); }
  static Cell ball(const Rounder& /*round*/, const Cell& a, const Cell& b) {
    if (std::isnan(a.mid) || std::isnan(b.mid)) return {kNaN, 0, 0, 0, a.flags | b.flags};
    const Cell& low = a.mid < b.mid ? a : b;
    Cell high = a.mid < b.mid ? b : a;
    // What overflows downward loses all the same, but anything else may have become +inf or NaN.
    if ((low.flags & kOverflows) != 0 && low.mid > -0x1p15) high.flags |= kOverflows;
    if (!within_noise(a, b)) return high;
    // The radius always grows, which tells Chosen that the choice was close.
    high.radius = std::max(a.radius, b.radius) * kUpward + kTiny;
    high.variance = std::max(a.variance, b.variance);
    high.flags |= low.flags;
    return high;
  }
};

/// The 0 or 1 of a comparison between a and b.
inline Cell truth(bool is_true, const Cell& a, const Cell& b) {
  Cell result{is_true ? 1.0 : 0.0, 0, 0, 0, (a.flags | b.flags) & kOverflows};
  if (std::isfinite(a.mid) && std::isfinite(b.mid) && within_noise(a, b)) {
    result.radius = overlap(a, b) ? 1 : 0;
    result.variance = jump_variance(1);
    result.flags |= kOnEdge;
  }
  return result;
}

inline Interval truth(bool is_true, bool is_false) {
  return is_true ? Interval(1) : is_false ? Interval(0) : Interval::between(0, 1);
}

struct Less {
  static Interval interval(const Interval& a, const Interval& b) {
    return truth(is_below(a, b), is_at_most(b, a));
  }
  static Cell ball(const Rounder& /*round*/, const Cell& a, const Cell& b) {
    return truth(a.mid < b.mid, a, b);
  }
};

struct Equal {
  static Interval interval(const Interval& a, const Interval& b) {
    return truth(is_at_most(a, b) && is_at_most(b, a), is_below(a, b) || is_below(b, a));
  }
  static Cell ball(const Rounder& /*round*/, const Cell& a, const Cell& b) {
    return truth(a.mid == b.mid, a, b);
  }
};

/// Equality with a maximum that was taken over the other operand. A clear winner is the same number
/// in honest code too, however noisy, and is known by its unchanged cell.
struct Chosen : Equal {
  static Cell ball(const Rounder& round, const Cell& a, const Cell& b) {
    if (a.mid != b.mid || a.radius != b.radius) return Equal::ball(round, a, b);
    return {1, 0, 0, 0, (a.flags | b.flags) & kOverflows};
  }
};

/// The first operand, with the noise of its distance from the second, which is the maximum of its
/// row. That is all that a softmax sees, so a clear winner has none.
struct Relative {
  static Interval interval(const Interval& x, const Interval& /*top*/) { return x; }
  static Cell ball(const Rounder& /*round*/, const Cell& x, const Cell& top) {
    const bool is_winner = x.mid == top.mid && x.radius == top.radius;
    const double variance = is_winner || !std::isfinite(x.mid) ? 0 : x.variance + top.variance;
    return {x.mid, x.radius, variance, 0, x.flags};
  }
};

struct IsNan {
  static Interval interval(const Interval& x) { return truth(false, is_at_most(x, x.upper())); }
  static Cell ball(const Rounder& /*round*/, const Cell& x) {
    return {std::isnan(x.mid) ? 1.0 : 0.0, 0, 0, 0, x.flags & kOverflows};
  }
};

/// The second operand where the first is 1, and the third where it is 0.
struct Select {
  static Interval interval(const Interval& condition, const Interval& a, const Interval& b) {
    return condition.lower() > 0 ? a : condition.upper() <= 0 ? b : hull(a, b);
  }
  static Cell ball(const Rounder& /*round*/, const Cell& condition, const Cell& a, const Cell& b) {
    Cell result = condition.mid != 0 ? a : b;
    result.flags |= condition.flags & kOverflows;
    if (is_exact(condition) || (a.mid == b.mid && is_exact(a) && is_exact(b))) return result;
    const double jump = std::fabs(a.mid - b.mid);
    result.flags |= a.flags | b.flags | kOnEdge;
    if (!std::isfinite(jump)) {
      result.flags |= kOverflows;
      return result;
    }
    if (condition.radius != 0) result.radius = (std::max(a.radius, b.radius) + jump) * kUpward;
    result.variance = std::max(a.variance, b.variance) + jump_variance(jump);
    return result;
  }
};

/// A function that never falls, and whose values are whole numbers.
template <class Function>
struct Staircase {
  static Interval interval(const Interval& x) {
    // Beyond 2^52 the doubles around an interval say nothing of its fraction.
    if (!(abs(x).upper() < 0x1p52)) return x + Interval::between(-1, 1);
    return Interval::between(Function::of(x.lower()), Function::of(x.upper()));
  }
  static Cell ball(const Rounder& round, const Cell& x) {
    Cell result{Function::of(x.mid), 0, 0, 0, x.flags & kOverflows};
    if (is_exact(x) || !std::isfinite(x.mid)) return result;
    const auto height = [&](double width) {
      width = width * kUpward + 2 * kEpsilon * std::fabs(x.mid);
      return Function::of(x.mid + width) - Function::of(x.mid - width);
    };
    if (height(x.radius + kJumpReach * std::sqrt(x.variance)) == 0) return result;
    result.radius = x.radius == 0 ? 0 : height(x.radius) * kUpward;
    result.variance = x.variance + jump_variance(1);
    result.flags |= kOnEdge;
    return round(result);
  }

 private:
  Staircase() = default;
  friend Function;
};

struct Floor : Staircase<Floor> {
  static double of(double x) { return std::floor(x); }
};

/// To the nearest, and ties to even.
struct Round : Staircase<Round> {
  static double of(double x) { return std::isfinite(x) ? x - std::remainder(x, 1) : x; }
};

}  // namespace lastbit::oracle::graph
