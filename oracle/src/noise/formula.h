// How an op is given its noise: a usual formula, written over Steps. An op that has none is
// expected to round once.
#pragma once

#include <complex>
#include <span>
#include <string>
#include <vector>

#include "noise/steps.h"

namespace lastbit::oracle::usual {

/// One row's inputs, and the place for the noise of its results before their last rounding. A
/// reduction's result has position 0.
template <class Real>
class FormulaRow {
 public:
  FormulaRow(const Problem& problem, const Solution& layout)
      : problem_(problem), layout_(layout), steps_(problem.format) {}

  /// Returns the row's results. Their values must be set to their sizes before a formula runs.
  std::span<Noisy<Real>> select(std::size_t row) {
    row_ = row;
    results_.assign(reduces() ? 1 : length(), {});
    return results_;
  }

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const Steps<Real>& steps() const { return steps_; }
  [[nodiscard]] std::size_t index() const { return row_; }
  [[nodiscard]] std::size_t length() const { return layout_.rows.length(row_); }
  [[nodiscard]] bool reduces() const { return layout_.reduces; }
  [[nodiscard]] bool is_gap() const { return layout_.rows.is_gap(row_); }
  [[nodiscard]] bool is_complex() const { return problem_.inputs[0].is_complex; }

  [[nodiscard]] Real real(std::size_t position, std::size_t input = 0) const {
    return problem_.inputs[input].real[layout_.rows.index(row_, position)];
  }

  /// 0 for a real input.
  [[nodiscard]] Real imag(std::size_t position, std::size_t input = 0) const {
    return is_complex() ? problem_.inputs[input].imag[layout_.rows.index(row_, position)] : 0;
  }

  [[nodiscard]] std::complex<Real> at(std::size_t position, std::size_t input) const {
    return {real(position, input), imag(position, input)};
  }

  /// The exact result's modulus, up to the format's largest. 0 if it is NaN or was not wanted.
  [[nodiscard]] Real size(std::size_t position) const { return results_[position].value; }

  /// The value is ignored. Both parts of a complex result get the variance.
  void put(std::size_t position, const Noisy<Real>& noise) {
    results_[position] = {size(position), noise.variance, noise.overflows};
  }

 private:
  const Problem& problem_;
  const Solution& layout_;
  Steps<Real> steps_;
  std::vector<Noisy<Real>> results_;
  std::size_t row_ = 0;
};

struct Formula {
  void (*in_double)(FormulaRow<double>&);
  void (*in_long_double)(FormulaRow<long double>&);
};

/// Adds an op's formula while the program starts. It is a generic lambda that takes a FormulaRow.
struct Usual {
  template <class Lambda>
  Usual(std::string op, Lambda formula) : Usual(std::move(op), Formula{formula, formula}) {}
  Usual(std::string op, Formula formula);
};

/// Sets the noise of every reference. The problem's inputs are spread.
void add_noise(const Problem& problem, Solution& solution);

}  // namespace lastbit::oracle::usual
