#pragma once

#include <optional>
#include <string>
#include <vector>

#include "accuracy/summary.h"
#include "lastbit/call.h"

namespace lastbit::accuracy {

/// The references for one call, computed once, against which any number of outputs are graded.
class Grader {
 public:
  /// One real number of the output.
  struct Place {
    std::size_t row;
    std::size_t position;
    bool is_imag = false;
  };

  /// The inputs hold values of `dtype`. `only` is as in oracle::Problem.
  Grader(const std::string& op, DType dtype, std::vector<oracle::Array> inputs,
         const Options& options, std::vector<std::size_t> only = {});

  /// Throws as the op would, if the call is bad.
  explicit Grader(const Call& call);

  [[nodiscard]] const Shape& output_shape() const { return solution_.shape; }

  /// The output has the right shape and dtype. `unwritten` is as Storage::unwritten() gives it, or
  /// empty. An unwritten output counts even if it is not wanted.
  [[nodiscard]] Summary grade(const Tensor& output, const std::optional<Budget>& budget,
                              const std::vector<bool>& unwritten = {}) const;

  /// Records a fault of the call as a whole.
  void add_fault(Summary& summary, const Mishap& mishap) const;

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
  /// On the op's Axis. NaN if it has none.
  [[nodiscard]] double axis_place(const Place& place) const;
  [[nodiscard]] Witness witness(const Place& place, double got,
                                const std::optional<Budget>& budget) const;

 private:
  [[nodiscard]] std::size_t output_index(const Place& place) const;

  DType dtype_;
  Options options_;
  std::string call_text_;
  /// Once it is solved, its inputs are spread.
  oracle::Problem problem_;
  oracle::Solution solution_;
  std::vector<double> axis_places_;
  double largest_phase_ = 0;
};

/// Grades an output that some kernel has already computed, whatever its shape and dtype. A large
/// one of a narrow format is screened. Throws as the op would, if the call is bad.
Summary grade_output(const Call& call, const Tensor& output, const std::optional<Budget>& budget);

}  // namespace lastbit::accuracy
