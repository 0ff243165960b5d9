// How an op is added to the oracle: a Definition in a file of its own under ops/.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "interval.h"
#include "oracle/oracle.h"

namespace lastbit::oracle {

/// One row's inputs, and the place for its results. A reduction's result has position 0.
class Row {
 public:
  Row(const Problem& problem, Solution& solution, std::size_t row)
      : problem_(problem), solution_(solution), row_(row) {}

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] std::size_t length() const { return solution_.rows.length(); }
  [[nodiscard]] bool is_complex() const { return problem_.inputs[0].is_complex; }

  [[nodiscard]] double real(std::size_t position, std::size_t input = 0) const {
    return problem_.inputs[input].real[solution_.rows.index(row_, position)];
  }

  [[nodiscard]] double imag(std::size_t position) const {
    return problem_.inputs[0].imag[solution_.rows.index(row_, position)];
  }

  [[nodiscard]] Reference enclose(const Interval& value, double scale = 0) const {
    return value.to_reference(problem_.format, scale);
  }

  /// Whether an attempt at a lower precision has already decided this result.
  [[nodiscard]] bool is_decided(std::size_t position) const;
  [[nodiscard]] bool is_decided() const;

  void put(std::size_t position, const Reference& real);
  void put(std::size_t position, const Reference& real, const Reference& phase);

 private:
  [[nodiscard]] std::size_t output_index(std::size_t position) const {
    return solution_.reduces ? row_ : solution_.rows.index(row_, position);
  }

  const Problem& problem_;
  Solution& solution_;
  std::size_t row_;
};

/// NaN or an infinity.
Reference non_finite(double value);

struct Definition {
  std::string op;
  /// Returns a Solution without its references.
  Solution (*lay_out)(const Problem&);
  /// Encloses a row's results at the working precision.
  void (*evaluate)(Row&);
};

/// A result for each element, from rows along `dim`.
Solution along_dim(const Problem& problem);
/// A result for each row over the dims in `dim`.
Solution reduce_dims(const Problem& problem);
/// Pointwise, or one result for the whole input, as `reduction` says.
Solution loss_reduction(const Problem& problem);

/// Adds a definition while the program starts.
struct Define {
  explicit Define(Definition definition);
};

}  // namespace lastbit::oracle
