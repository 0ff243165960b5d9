#pragma once

#include <optional>
#include <string>
#include <vector>

#include "calls/test_case.h"
#include "metric/summary.h"

namespace lastbit::accuracy {

/// The references for one node of a call, computed once, against which any number of subjects'
/// outputs are graded.
class Grader {
 public:
  /// One real number of the output.
  struct Place {
    std::size_t row;
    std::size_t position;
    bool is_imag = false;
  };

  explicit Grader(const TestCase& test, std::size_t node = 0);

  [[nodiscard]] const std::string& op() const { return problem_.op; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Shape& output_shape() const { return solution_.shape; }

  /// The output has the right shape and dtype. `unwritten` is as Storage::unwritten() gives it, or
  /// empty. An unwritten output counts even if it is not wanted. The outputs are judged one by one:
  /// Summary::judge_as_a_whole() is left to the caller.
  [[nodiscard]] Summary grade(const Tensor& output, const std::optional<Budget>& budget,
                              const std::vector<bool>& unwritten = {}) const;

  /// The whole call in decimal, with the first fault of its summary.
  [[nodiscard]] Example example(const std::string& label, const Tensor& output,
                                const Summary& summary) const;

  /// Row by row.
  template <class Visit>
  void for_each_place(Visit visit) const {
    for (std::size_t row = 0; row < solution_.rows.count(); ++row) {
      const std::size_t per_row = solution_.reduces ? 1 : solution_.rows.length(row);
      for (std::size_t position = 0; position < per_row; ++position) {
        visit(Place{row, position, false});
        if (is_complex(dtype_)) visit(Place{row, position, true});
      }
    }
  }

  /// False for an output that `only` leaves out.
  [[nodiscard]] bool is_wanted(const Place& place) const;
  /// The place's rank among the output's real numbers, in row-major order.
  [[nodiscard]] std::size_t number(const Place& place) const;
  [[nodiscard]] double value(const oracle::Array& output, const Place& place) const;
  [[nodiscard]] const oracle::Reference& reference(const Place& place) const;
  [[nodiscard]] Rules rules(const Place& place, const std::optional<Budget>& budget) const;
  /// On a named op's Axis, and otherwise NaN.
  [[nodiscard]] double axis_place(const Place& place) const;
  [[nodiscard]] Witness witness(const Place& place, double got,
                                const std::optional<Budget>& budget) const;

 private:
  [[nodiscard]] std::size_t output_index(const Place& place) const;

  DType dtype_;
  /// What all its witnesses have in common.
  Witness common_;
  /// The program's names for problem_.inputs.
  std::vector<std::string> input_names_;
  /// Once it is solved, its inputs are spread.
  oracle::Problem problem_;
  oracle::Solution solution_;
  std::vector<double> axis_places_;
  double largest_phase_ = 0;
};

}  // namespace lastbit::accuracy
