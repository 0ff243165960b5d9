// How an op is added to the oracle: a Definition in a file of its own under ops/.
#pragma once

#include <cmath>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "interval.h"
#include "oracle/screen.h"

namespace lastbit::oracle {

/// One row's inputs, and the place for its results. A reduction's result has position 0.
class Row {
 public:
  Row(const Problem& problem, Solution& solution, std::size_t row)
      : problem_(problem), solution_(solution), row_(row) {}

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] std::size_t index() const { return row_; }
  [[nodiscard]] std::size_t length() const { return solution_.rows.length(row_); }
  [[nodiscard]] bool is_gap() const { return solution_.rows.is_gap(row_); }
  [[nodiscard]] bool is_complex() const { return problem_.inputs[0].is_complex; }

  [[nodiscard]] double real(std::size_t position, std::size_t input = 0) const {
    return problem_.inputs[input].real[solution_.rows.index(row_, position)];
  }

  [[nodiscard]] double imag(std::size_t position, std::size_t input = 0) const {
    return problem_.inputs[input].imag[solution_.rows.index(row_, position)];
  }

  [[nodiscard]] Reference enclose(const Interval& value, long double scale = 0) const {
    const long double largest = std::numeric_limits<double>::max();
    return value.to_reference(problem_.format, static_cast<double>(std::fmin(scale, largest)));
  }

  /// Any double, with its class and the sign of a zero.
  [[nodiscard]] Reference exactly(double value) const;

  /// Whether a sum may be taken in bulk: only a few narrow results of a long row are wanted, and
  /// that has not been tried yet.
  [[nodiscard]] bool suits_bulk_sum() const {
    return !was_tried_ && !problem_.only.empty() && length() > 4096 &&
           problem_.format.precision <= 24;
  }

  void mark_as_tried() { was_tried_ = true; }

  /// Whether an attempt at a lower precision has already decided this result, or it is not wanted.
  [[nodiscard]] bool is_decided(std::size_t position) const;
  [[nodiscard]] bool is_decided() const;

  void put(std::size_t position, const Reference& real);
  void put(std::size_t position, const Reference& real, const Reference& imag);

 private:
  [[nodiscard]] std::size_t output_index(std::size_t position) const {
    return solution_.reduces ? row_ : solution_.rows.index(row_, position);
  }

  const Problem& problem_;
  Solution& solution_;
  std::size_t row_;
  bool was_tried_ = false;
};

/// The reduction of a loss: "none", "sum" or "mean".
std::string reduction_of(const Problem& problem);

/// NaN or an infinity.
Reference non_finite(double value);

/// NaN, an infinity or a signed zero.
Reference special(double value, const Format& format);

/// An op's screen in both precisions, or null.
struct Screens {
  template <class Real>
  using Function = void (*)(const Problem&, std::vector<Estimate<Real>>&);

  Function<double> in_double = nullptr;
  Function<long double> in_long_double = nullptr;

  /// From a type whose call operator is a template over the precision.
  template <class Screen>
  static Screens of() {
    const auto call = [](const Problem& rows, auto& estimates) { Screen()(rows, estimates); };
    return {call, call};
  }
};

/// A screen from one that estimates a single row of a single input.
template <class OneRow, bool kReduces = false>
struct RowByRow {
  template <class Real>
  void operator()(const Problem& rows, std::vector<Estimate<Real>>& estimates) const {
    const Array& input = rows.inputs[0];
    const auto length = static_cast<std::size_t>(input.shape[1]);
    const std::size_t results = kReduces ? 1 : length;
    estimates.assign(input.shape[0] * results, {});
    for (std::int64_t row = 0; row < input.shape[0] && length > 0; ++row) {
      OneRow()(std::span(input.real).subspan(row * length, length),
               std::span(estimates).subspan(row * results, results));
    }
  }
};

struct Definition {
  std::string op;
  /// Returns a Solution without its references.
  Solution (*lay_out)(const Problem&);
  /// Encloses a row's results at the working precision.
  std::function<void(Row&)> evaluate;
  Screens screens{};
  bool has_phases = false;
};

/// Each element is a row of its own, and a zero result has a definite sign.
Solution pointwise(const Problem& problem);
/// A result for each element, from rows along `dim`.
Solution along_dim(const Problem& problem);
/// A result for each row over the dims in `dim`.
Solution reduce_dims(const Problem& problem);
/// Likewise, but no dims at all stand for every dim.
Solution reduce_any_dims(const Problem& problem);
/// A result for each element, from those rows and a gradient for each.
Solution reduce_dims_backward(const Problem& problem);
/// Pointwise, or one result for the whole input, as `reduction` says.
Solution loss_reduction(const Problem& problem);

/// Adds a definition while the program starts.
struct Define {
  explicit Define(Definition definition);
};

}  // namespace lastbit::oracle
