#pragma once

#include <limits>
#include <set>

#include "definition.h"

namespace lastbit::oracle {

/// The sum of exp(z) over the elements added so far, and the table of infinities in docs/ops.md.
class ComplexSum {
 public:
  void add(double real, double phase);

  /// Puts the sum's principal logarithm at a position of the row.
  void put_log(Row& row, std::size_t position) const;

 private:
  /// The real part and the phase.
  using Log = std::pair<Reference, Reference>;

  void add_finite(double real, double phase);
  [[nodiscard]] Log log(const Row& row) const;
  [[nodiscard]] Log infinite_log(const Row& row) const;
  [[nodiscard]] Log finite_log(const Row& row) const;

  [[nodiscard]] bool is_invalid() const { return has_nan_ || has_infinite_phase_; }
  [[nodiscard]] Convention convention() const;

  bool has_nan_ = false;
  /// Whether some element is (finite, +-inf).
  bool has_infinite_phase_ = false;
  bool has_infinite_real_ = false;
  std::size_t count_ = 0;
  /// The phases of the elements whose real part is +inf.
  std::set<double> infinite_phases_;
  std::set<int> cosine_signs_;
  std::set<int> sine_signs_;

  /// The finite elements sum to exp(peak) * (lead + rest), where |lead| = 1.
  double peak_ = -std::numeric_limits<double>::infinity();
  Interval lead_re_ = 0;
  Interval lead_im_ = 0;
  Interval rest_re_ = 0;
  Interval rest_im_ = 0;
  /// The sum of the moduli of rest's terms.
  Interval rest_size_ = 0;
};

}  // namespace lastbit::oracle
