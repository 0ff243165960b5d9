// Arithmetic, and the steps that only add noise. Like every pointwise primitive, each has ball()
// for cells and interval() for MPFR.
#pragma once

#include "cell.h"
#include "interval.h"

namespace lastbit::oracle::graph {

/// The result of an operation that met or made a number that is not finite. `is_sure` says that the
/// signs of the operands are known, or do not matter.
inline Cell beyond_finite(double mid, const Cell& a, const Cell& b, bool is_sure) {
  const bool is_new = std::isfinite(a.mid) && std::isfinite(b.mid);
  const bool is_pole = is_exact(b) && b.mid == 0;
  const bool overflows = !is_sure || (is_new && !is_pole);
  return {mid, 0, 0, 0, a.flags | b.flags | (overflows ? kOverflows : 0)};
}

inline bool has_known_sign(const Cell& x) { return !within_noise(x, exactly(0)); }

inline bool is_infinite(const Interval& x) { return is_at_most(kInfinity, abs(x)); }

struct Unchanged {
  static Interval interval(const Interval& x) { return x; }
};

/// Rounds to the step's format, which does nothing to a stored number that the format has.
struct Cast : Unchanged {
  static Cell ball(const Rounder& round, const Cell& x) {
    return is_exact(x) && round.holds(x.mid) ? x : round(x);
  }
};

/// Sums and products of whole numbers this small are exact in float32, as quantisation needs.
inline bool are_small_integers(const Cell& a, const Cell& b) {
  const auto is_one = [](const Cell& x) {
    return is_exact(x) && std::fabs(x.mid) < 2048 && x.mid == static_cast<int>(x.mid);
  };
  return is_one(a) && is_one(b);
}

struct Neg {
  static Interval interval(const Interval& x) { return -x; }
  static Cell ball(const Rounder& /*round*/, const Cell& x) {
    return {-x.mid, x.radius, x.variance, -x.shared, x.flags};
  }
};

struct Add {
  static Interval interval(const Interval& a, const Interval& b) { return a + b; }
  static Cell ball(const Rounder& round, const Cell& a, const Cell& b) {
    const double mid = a.mid + b.mid;
    if (!std::isfinite(mid)) [[unlikely]]
      return beyond_finite(mid, a, b, true);
    if (are_small_integers(a, b)) return Cast::ball(round, {mid, 0, 0, 0, a.flags | b.flags});
    const double radius = (a.radius + b.radius + kEpsilon * std::fabs(mid)) * kUpward;
    return round({mid, radius, a.variance + b.variance, a.shared + b.shared, a.flags | b.flags});
  }
};

struct Sub {
  static Interval interval(const Interval& a, const Interval& b) { return a - b; }
  static Cell ball(const Rounder& round, const Cell& a, const Cell& b) {
    return Add::ball(round, a, Neg::ball(round, b));
  }
};

struct Mul {
  static Interval interval(const Interval& a, const Interval& b) {
    // MPFI takes zero times infinity for zero.
    const Interval product = a * b;
    const bool is_zero = is_at_most(product, 0) && is_at_most(0, product);
    return is_zero && is_infinite(a + b) ? kNaN : product;
  }
  static Cell ball(const Rounder& round, const Cell& a, const Cell& b) {
    const double mid = a.mid * b.mid;
    if (!std::isfinite(mid)) [[unlikely]] {
      return beyond_finite(mid, a, b, has_known_sign(a) && has_known_sign(b));
    }
    if (are_small_integers(a, b)) return Cast::ball(round, {mid, 0, 0, 0, a.flags | b.flags});
    const double radius = std::fabs(a.mid) * b.radius + (std::fabs(b.mid) + b.radius) * a.radius +
                          kEpsilon * std::fabs(mid) + kTiny;
    const double variance =
        squared(a.mid) * b.variance + (squared(b.mid) + kSmoothReach * b.variance) * a.variance;
    const auto shared = static_cast<float>(a.mid * b.shared + b.mid * a.shared);
    return round({mid, is_zero(a) || is_zero(b) ? 0 : radius * kUpward, variance, shared,
                  a.flags | b.flags});
  }
};

/// Both factors have the same error, so the errors add before they are squared.
struct Square {
  static Interval interval(const Interval& x) { return square(x); }
  static Cell ball(const Rounder& round, const Cell& x) {
    Cell twice = x;
    twice.variance *= 2;
    return Mul::ball(round, twice, twice);
  }
};

struct Div {
  static Interval interval(const Interval& a, const Interval& b) {
    // MPFI gives some interval for 0 / 0 and for inf / inf, and takes the sign of a zero as it
    // likes.
    const bool may_be_zero = !is_below(0, abs(b));
    return may_be_zero || (is_infinite(a) && is_infinite(b)) ? kNaN : a / b;
  }
  static Cell ball(const Rounder& round, const Cell& a, const Cell& b) {
    const double mid = a.mid / b.mid;
    if (!std::isfinite(mid) || std::isinf(b.mid)) [[unlikely]] {
      return beyond_finite(mid, a, b, mid == 0 || (has_known_sign(a) && has_known_sign(b)));
    }
    const double size = std::fabs(mid);
    const double divisor = std::fabs(b.mid);
    const double least = std::max(divisor - b.radius, 0.0);
    const double radius = (a.radius + (size + kTiny) * b.radius) / least + kEpsilon * size + kTiny;
    const double slope = 1 / std::max(divisor - kSmoothReach * std::sqrt(b.variance), 0.0);
    const double variance = (a.variance + squared(mid) * b.variance) * slope * slope;
    const double shared = (a.shared - mid * b.shared) * std::copysign(slope, b.mid);
    return round({mid, is_zero(a) && least > 0 ? 0 : radius * kUpward, variance,
                  static_cast<float>(shared), a.flags | b.flags});
  }
};

/// log(e^a + e^b). Its two slopes are positive and add up to 1.
struct LogAddExp {
  static Interval interval(const Interval& a, const Interval& b) {
    if (a.upper() == -kInfinity || b.upper() == -kInfinity) return max(a, b);
    return max(a, b) + log1p(exp(-abs(a - b)));
  }
  static Cell ball(const Rounder& round, const Cell& a, const Cell& b) {
    const auto [low, high] = a.mid < b.mid ? std::pair(a, b) : std::pair(b, a);
    const std::uint32_t flags = a.flags | b.flags;
    if (std::isnan(a.mid) || std::isnan(b.mid)) return {kNaN, 0, 0, 0, flags};
    if (std::isinf(a.mid) || std::isinf(b.mid)) {
      return {high.mid, high.radius, high.variance, high.shared, flags};
    }
    const double gap = high.mid - low.mid;
    const double excess = std::log1p(std::exp(-gap));
    const double mid = high.mid + excess;
    // The rounding of the gap moves the excess by a relative kEpsilon * gap.
    const double own = excess * (2 * kLibraryError + 2 * kEpsilon * std::min(gap, 800.0)) + kTiny;
    const double radius = std::max(a.radius, b.radius) + own + kEpsilon * std::fabs(mid);
    const double reach = kSmoothReach * std::sqrt(a.variance + b.variance);
    const double low_share = 1 / (1 + std::exp(gap - reach));
    const double high_share = 1 / (1 + std::exp(-gap - reach));
    // The shares are not squared: in a scan, equal terms would otherwise lose all their noise.
    const double variance = high_share * high.variance + low_share * low.variance +
                            squared(round.unit() * excess * (2 + gap));
    const auto shared = static_cast<float>(high_share * high.shared + low_share * low.shared);
    return round({mid, radius * kUpward, variance, shared, flags});
  }
};

/// Marks a value that many elements are about to use, so that its error adds up in their sums.
struct Share : Unchanged {
  static Cell ball(const Rounder& /*round*/, Cell x) {
    x.shared = static_cast<float>(std::min(std::sqrt(x.variance), 1e30));
    return x;
  }
};

/// The first operand, with the noise of one more rounding at the size of the second.
struct Perturb {
  static Interval interval(const Interval& a, const Interval& /*b*/) { return a; }
  static Cell ball(const Rounder& round, Cell a, const Cell& b) {
    if (std::isfinite(a.mid + b.mid)) a.variance += squared(round.unit() * b.mid);
    return a;
  }
};

/// Some number near the operand, for a shift on which the result does not depend, as in softmax.
struct Nearby {
  static Interval interval(const Interval& x) { return x.approximate(); }
  static Cell ball(const Rounder& round, const Cell& x) { return round({x.mid, 0, 0, 0, x.flags}); }
};

}  // namespace lastbit::oracle::graph
