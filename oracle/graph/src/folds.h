// What runs along a row. Each takes cells one at a time and has a result after any of them, so the
// same class makes a reduction and a scan. interval() does the same for MPFR.
#pragma once

#include <span>

#include "choices.h"

namespace lastbit::oracle::graph {

/// What makes the roundings of a sum lean one way, and so grow with n and not with its root.
class Repetition {
 public:
  /// `spacing` is that of the accumulator's numbers when this term is added.
  void add(double term, double spacing) {
    const double step = std::fabs(term - previous_);
    const bool counts = term != 0;
    equal_ += static_cast<int>(counts & (step == 0));
    close_ += static_cast<int>(counts & (step < spacing));
    count_ += static_cast<int>(counts);
    previous_ = counts ? term : previous_;
  }

  /// Of the terms that are not zero.
  [[nodiscard]] double count() const { return count_; }

  /// The share of the additions that round alike. Equal terms do. So do terms whose spread is below
  /// the spacing, but that effect dies away fast once the spread reaches it.
  [[nodiscard]] double share() const {
    if (count_ < 2) return 0;
    return std::min(std::sqrt(equal_ / count()) + squared(squared(close_ / count())), 1.0);
  }

 private:
  double previous_ = kNaN;
  std::int64_t count_ = 0;
  std::int64_t equal_ = 0;
  std::int64_t close_ = 0;
};

/// The roundings of a sum of n terms in any order, as a standard deviation over the unit roundoff.
/// `peak` is the largest partial sum, and `repeated` is Repetition::share().
inline double sum_deviation(double n, double magnitude, double peak, double repeated) {
  return (magnitude + std::sqrt(n) * peak) / 2 + repeated * n * peak / 8;
}

/// The variance that the errors of terms give their sum. Independent errors add as variances. But
/// terms that were computed alike may all err in proportion to their values, which `aligned` sums,
/// or all inherit one error, which `shared` sums.
inline double terms_variance(double independent, double aligned, double shared) {
  return std::max(independent, squared(aligned) / 2 + squared(shared));
}

inline double aligned_error(const Cell& x) { return std::copysign(std::sqrt(x.variance), x.mid); }

class Sum {
 public:
  static constexpr double kEmpty = 0;
  static Interval interval(const Interval& a, const Interval& b) { return a + b; }

  explicit Sum(const Rounder& round) : round_(&round) {}

  /// In another order, the terms of a whole row can meet its largest partial sum from the start.
  void foresee(std::span<const Cell> row) {
    double partial = 0;
    for (const Cell& x : row) peak_ = std::max(peak_, std::fabs(partial += x.mid));
  }

  void add(const Cell& x) {
    const bool rounds = total_.mid != 0 && x.mid != 0;
    total_.mid += x.mid;
    total_.radius += x.radius + (rounds ? kEpsilon * std::fabs(total_.mid) : 0);
    total_.variance += x.variance;
    total_.flags |= x.flags;
    shared_ += x.shared;
    aligned_ += aligned_error(x);
    magnitude_ += std::fabs(x.mid);
    peak_ = std::max(peak_, std::fabs(total_.mid));
    const double spacing = 2 * round_->rounding().unit * peak_;
    absorbed_ += std::fabs(x.mid) < spacing ? x.mid : 0;
    repetition_.add(x.mid, spacing);
    is_finite_ &= std::isfinite(x.mid);
    ++count_;
  }

  [[nodiscard]] Cell result() const {
    Cell sum = total_;
    if (is_finite_ && !(peak_ <= round_->rounding().largest)) sum.flags |= kOverflows;
    sum.radius *= kUpward + 4 * kEpsilon * count_;
    sum.variance = terms_variance(sum.variance, aligned_, shared_);
    sum.shared = static_cast<float>(shared_);
    if (const double n = repetition_.count(); n > 1) {
      const double deviation = sum_deviation(n, magnitude_, peak_, repetition_.share());
      sum.variance += squared(round_->unit() * deviation + std::fabs(absorbed_) / 4);
    }
    return (*round_)(sum);
  }

 private:
  const Rounder* round_;
  Cell total_ = exactly(0);
  double shared_ = 0;
  double aligned_ = 0;
  double magnitude_ = 0;
  double peak_ = 0;
  /// The terms that are so small that the accumulator may drop them whole.
  double absorbed_ = 0;
  Repetition repetition_;
  std::int64_t count_ = 0;
  bool is_finite_ = true;
};

/// A pointwise primitive, applied from left to right.
template <class Primitive>
class Chain {
 public:
  static constexpr double kEmpty = std::is_same_v<Primitive, Mul> ? 1 : -kInfinity;
  static Interval interval(const Interval& a, const Interval& b) {
    return Primitive::interval(a, b);
  }

  explicit Chain(const Rounder& round) : round_(&round) {}
  void foresee(std::span<const Cell> /*row*/) {}
  void add(const Cell& x) {
    total_ = std::exchange(is_empty_, false) ? x : Primitive::ball(*round_, total_, x);
  }
  [[nodiscard]] Cell result() const { return total_; }

 private:
  const Rounder* round_;
  Cell total_ = exactly(kEmpty);
  bool is_empty_ = true;
};

/// A position in a row of n that honest code may find anywhere else, as it may in an exact tie.
inline Cell doubtful_position(Cell position, double n, bool is_unknown) {
  return {position.mid, is_unknown ? n : 0, squared(n), 0, position.flags | kOnEdge};
}

class ArgMax {
 public:
  explicit ArgMax(const Rounder& /*round*/) {}
  void foresee(std::span<const Cell> /*row*/) {}

  void add(const Cell& x) {
    flags_ |= x.flags & kOverflows;
    if (std::isnan(x.mid)) flags_ |= kOverflows;
    const bool wins = count_ == 0 || x.mid > best_.mid;
    if (count_ != 0) {
      const Cell& loser = wins ? best_ : x;
      others_ = {std::max(others_.mid, loser.mid), std::max(others_.radius, loser.radius),
                 std::max(others_.variance, loser.variance), 0, 0};
    }
    if (wins) {
      best_ = x;
      position_ = count_;
    }
    ++count_;
  }

  [[nodiscard]] Cell result() const {
    const Cell position{position_, 0, 0, 0, flags_};
    const bool is_close = count_ > 1 && (best_.mid == others_.mid || within_noise(best_, others_));
    return is_close ? doubtful_position(position, count_, overlap(best_, others_)) : position;
  }

 private:
  Cell best_ = exactly(-kInfinity);
  /// The largest midpoint, radius and variance among the rest.
  Cell others_ = exactly(-kInfinity);
  double position_ = 0;
  double count_ = 0;
  std::uint32_t flags_ = 0;
};

}  // namespace lastbit::oracle::graph
