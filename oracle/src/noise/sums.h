// The noise of sums, in any order that does not depend on the values.
//
// Most roundings are independent. Those of equal terms are not, nor those of terms too small to
// change the sum, and they add up in proportion to their number. So each sum also measures its
// drift: what its terms lose in all when they are rounded to the accumulator's spacing. Half of
// that counts as noise, which puts all of it well inside the limits.
#pragma once

#include <array>
#include <vector>

#include "noise/steps.h"

namespace lastbit::oracle::usual {

/// What totals and running sums have in common.
template <class Real>
class Addends {
 public:
  explicit Addends(const Steps<Real>& steps) : grid_(steps.working()) {}

  /// Returns whether the term is one that rounds: finite, and not 0.
  bool add(const Noisy<Real>& term) {
    overflows_ = overflows_ || term.overflows;
    if (!std::isfinite(term.value)) unbounded_ += term.value;
    variance_ += term.variance;
    if (term.value == 0 || !std::isfinite(term.value)) return false;
    ++count_;
    value_ += term.value;
    (term.value > 0 ? positive_ : negative_) += std::fabs(term.value);
    if (std::fabs(term.value) < grid_.least_normal) flushed_ += term.value;
    return true;
  }

  [[nodiscard]] const Grid<Real>& grid() const { return grid_; }
  [[nodiscard]] Real value() const { return value_; }

  /// `typical` is the size of the partial sums.
  [[nodiscard]] Noisy<Real> sum(Real typical, Real drift) const {
    const Real size = positive_ + negative_ + std::sqrt(count_) * typical;
    return {value_ + unbounded_,
            variance_ + (squared(grid_.roundoff * size) + squared(drift) + squared(flushed_)) / 4,
            overflows_ || std::max(positive_, negative_) > grid_.largest};
  }

 private:
  Grid<Real> grid_;
  Real count_ = 0;
  Real value_ = 0;
  /// The sum of the terms that are not finite.
  Real unbounded_ = 0;
  Real variance_ = 0;
  Real positive_ = 0;
  Real negative_ = 0;
  Real flushed_ = 0;
  bool overflows_ = false;
};

/// A sum of which only the total is wanted.
template <class Real>
class Total {
 public:
  explicit Total(const Steps<Real>& steps) : addends_(steps) {}

  void add(const Noisy<Real>& term) {
    // Alternating signs cancel in one accumulator, but not in the lanes of a vector.
    Real& lane = lanes_[position_++ % 2];
    if (!addends_.add(term)) return;
    terms_.push_back({term.value, term.variance});
    lane += term.value;
    peak_ = std::max(peak_, std::fabs(lanes_[0]) + std::fabs(lanes_[1]));
  }

  [[nodiscard]] Noisy<Real> sum() const {
    // A long sum spends seven eighths of its steps in its last three binades.
    const Real spacing = addends_.grid().spacing_at(peak_);
    const Real drift = std::max({drift_at(spacing), drift_at(spacing / 2), drift_at(spacing / 4)});
    return addends_.sum(std::fabs(addends_.value()), drift);
  }

 private:
  struct Term {
    Real value;
    Real variance;
  };

  // A term that is within its own small error of a tie may be rounded either way. Such terms count
  // as leaning one way, by half as much as they could.
  [[nodiscard]] Real drift_at(Real spacing) const {
    Real lost = 0;
    Real most_lost = 0;
    Real ties = 0;
    for (const auto& [value, variance] : terms_) {
      const Real own = lost_to(value, spacing);
      const bool is_tie =
          squared(spacing / 2 - std::fabs(own)) < 4 * variance && variance < squared(spacing / 64);
      ties += is_tie ? 1 : 0;
      lost += is_tie ? 0 : own;
      most_lost = std::max(most_lost, std::fabs(lost));
    }
    return most_lost + ties * spacing / 4;
  }

  Addends<Real> addends_;
  std::vector<Term> terms_;
  std::array<Real, 2> lanes_{};
  std::size_t position_ = 0;
  Real peak_ = 0;
};

/// A sum of which every prefix is wanted.
template <class Real>
class RunningSum {
 public:
  explicit RunningSum(const Steps<Real>& steps) : addends_(steps) {}

  Noisy<Real> add(Real term) {
    if (!addends_.add({term})) return last_;
    peak_ = std::max(peak_, std::fabs(addends_.value()));
    lost_ += lost_to(term, addends_.grid().spacing_at(peak_));
    drift_ = std::max(drift_, std::fabs(lost_));
    return last_ = addends_.sum(peak_, drift_);
  }

 private:
  Addends<Real> addends_;
  Noisy<Real> last_;
  Real peak_ = 0;
  Real lost_ = 0;
  Real drift_ = 0;
};

}  // namespace lastbit::oracle::usual
