// The smooth functions of one number. Each gives its value once, for doubles and for intervals, and
// steepest(x, y, w): a bound on its slope within w of x, where y is its value at x. The radius and
// the noise both follow from that bound.
#pragma once

#include <numbers>

#include "cell.h"
#include "interval.h"

namespace lastbit::oracle::graph {

using std::atan, std::cos, std::erf, std::erfc, std::exp, std::expm1, std::log, std::log1p,
    std::sin, std::sqrt, std::tanh;

inline double logistic(double x) { return x >= 0 ? 1 / (1 + exp(-x)) : exp(x) / (1 + exp(x)); }

/// At least e^(x + w), given y = e^x. It uses e^w <= 1 + 2w, which holds up to w = 1.
inline double exp_above(double x, double y, double w) {
  return (w <= 1 ? y * (1 + 2 * w) : exp(x + w + kEpsilon * (std::fabs(x) + w))) + kTiny;
}

/// The least magnitude within w of x.
inline double nearest_to_zero(double x, double w) {
  return std::max((std::fabs(x) - w) * (1 - 2 * kEpsilon), 0.0);
}

/// At least 1 / x for every number within w of x, or infinity if those are not all positive.
inline double reciprocal_above(double x, double w) { return x > w ? 1 / (x - w) : kInfinity; }

template <class Function>
struct Smooth {
  /// Whether fast code scales the argument first, as in exp2(x log2(e)), and so rounds it.
  static constexpr bool kRoundsArgument = false;
  /// An argument at which the value is exact, or NaN.
  static constexpr double kExactAt = 0;
  static constexpr double kError = kLibraryError;
  static double direction(double /*x*/) { return 1; }
  static double spread(const Cell& x, double y) {
    return Function::steepest(x.mid, y, x.radius) * x.radius;
  }
  static double noise_slope(double x, double y, double deviation) {
    return Function::steepest(x, y, kSmoothReach * deviation);
  }

  static Interval interval(const Interval& x) { return Function::of(x); }

  static Cell ball(const Rounder& round, const Cell& x) {
    const double y = Function::of(x.mid);
    Cell result{y, 0, 0, 0, x.flags};
    if (!std::isfinite(y)) [[unlikely]] {
      // Only a pole that is hit exactly gives a true infinity.
      if (std::isfinite(x.mid) && (!is_exact(x) || y > 0)) result.flags |= kOverflows;
      return result;
    }
    const bool is_limit = std::isinf(x.mid);
    if (x.radius != 0 || x.mid != Function::kExactAt) {
      result.radius = Function::kError * std::fabs(y) + (is_limit ? 0 : kTiny);
    }
    if (x.radius != 0) result.radius += Function::spread(x, y) * kUpward;
    double variance = x.variance;
    if (Function::kRoundsArgument && !is_limit) variance += squared(round.rounding().unit * x.mid);
    if (variance != 0) {
      const double slope = Function::noise_slope(x.mid, y, sqrt(variance));
      result.variance = squared(slope) * variance;
      if (x.shared != 0) result.shared = Function::direction(x.mid) * slope * x.shared;
    }
    return round(result);
  }

 private:
  Smooth() = default;
  friend Function;
};

struct Exp : Smooth<Exp> {
  static constexpr bool kRoundsArgument = true;
  static auto of(const auto& x) { return exp(x); }
  static double steepest(double x, double y, double w) { return exp_above(x, y, w); }

  /// A mask that overflows to -inf gives the same 0 as one that does not.
  static Cell ball(const Rounder& round, const Cell& x) {
    Cell result = Smooth::ball(round, x);
    const bool vanishes = result.mid == 0 && result.variance <= squared(2 * round.rounding().least);
    if (vanishes && std::isfinite(x.mid)) result.flags &= ~kOverflows;
    return result;
  }
};

struct Expm1 : Smooth<Expm1> {
  static constexpr bool kRoundsArgument = true;
  static auto of(const auto& x) { return expm1(x); }
  static double steepest(double x, double /*y*/, double w) { return exp_above(x, exp(x), w); }
};

struct Log : Smooth<Log> {
  static constexpr double kExactAt = 1;
  static auto of(const auto& x) { return log(x); }
  static double steepest(double x, double /*y*/, double w) { return reciprocal_above(x, w); }
};

struct Log1p : Smooth<Log1p> {
  static auto of(const auto& x) { return log1p(x); }
  static double steepest(double x, double /*y*/, double w) {
    return reciprocal_above((1 + x) * (1 - kEpsilon), w);
  }
};

struct Sqrt : Smooth<Sqrt> {
  static constexpr double kError = kEpsilon;
  static auto of(const auto& x) { return sqrt(x); }
  static double steepest(double x, double /*y*/, double w) {
    return sqrt(reciprocal_above(x, w)) / 2;
  }
};

/// sqrt(max(x, 0)), for a sum of squares. Its error stays bounded at 0, where its slope does not:
/// moving x by w moves it by at most w / sqrt(x), and at most sqrt(w).
struct Root : Smooth<Root> {
  static constexpr double kError = kEpsilon;
  static double of(double x) { return sqrt(std::max(x, 0.0)); }
  static Interval of(const Interval& x) { return sqrt(max(x, 0)); }
  static double spread(const Cell& x, double y) { return x.radius / std::max(y, sqrt(x.radius)); }
  static double noise_slope(double x, double y, double deviation) {
    return x > 4 * kSmoothReach * deviation ? 0.5 / y : 1 / std::max(y, sqrt(deviation));
  }
};

struct Sin : Smooth<Sin> {
  static auto of(const auto& x) { return sin(x); }
  static double direction(double x) { return std::copysign(1, cos(x)); }
  static double steepest(double x, double /*y*/, double w) {
    return std::min(std::fabs(cos(x)) + w, 1.0);
  }
};

struct Cos : Smooth<Cos> {
  static auto of(const auto& x) { return cos(x); }
  static double direction(double x) { return -std::copysign(1, sin(x)); }
  static double steepest(double x, double /*y*/, double w) {
    return std::min(std::fabs(sin(x)) + w, 1.0);
  }
};

/// The slope of the logistic function at a distance from 0.
inline double logistic_slope(double distance) {
  const double power = exp(-distance);
  return power / squared(1 + power) + kTiny;
}

struct Sigmoid : Smooth<Sigmoid> {
  static constexpr bool kRoundsArgument = true;
  static auto of(const auto& x) { return logistic(x); }
  /// The slope is y (1 - y), and its logarithm has a slope of at most 1.
  static double steepest(double x, double y, double w) {
    if (w <= 1 && x < 4) return (y * (1 - y) + kTiny) * (1 + 2 * w) * (1 + 0x1p-30);
    return logistic_slope(nearest_to_zero(x, w));
  }
};

struct Tanh : Smooth<Tanh> {
  static constexpr bool kRoundsArgument = true;
  static auto of(const auto& x) { return tanh(x); }
  /// The slope is 1 - y^2, and its logarithm has a slope of at most 2.
  static double steepest(double x, double y, double w) {
    if (w <= 0.5 && std::fabs(x) < 4) return (1 - y * y) * (1 + 4 * w) * (1 + 0x1p-30);
    return 4 * logistic_slope(2 * nearest_to_zero(x, w));
  }
};

struct Atan : Smooth<Atan> {
  static auto of(const auto& x) { return atan(x); }
  static double steepest(double x, double /*y*/, double w) {
    return 1 / (1 + squared(nearest_to_zero(x, w))) + kTiny;
  }
};

struct Erf : Smooth<Erf> {
  static auto of(const auto& x) { return erf(x); }
  static double steepest(double x, double /*y*/, double w) {
    return 2 * std::numbers::inv_sqrtpi * exp(-squared(nearest_to_zero(x, w))) + kTiny;
  }
};

struct Erfc : Smooth<Erfc> {
  static constexpr bool kRoundsArgument = true;
  static auto of(const auto& x) { return erfc(x); }
  static double direction(double /*x*/) { return -1; }
  static double steepest(double x, double y, double w) { return Erf::steepest(x, y, w); }
};

}  // namespace lastbit::oracle::graph
