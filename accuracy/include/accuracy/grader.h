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
  /// The inputs hold values of `dtype`.
  Grader(const std::string& op, DType dtype, std::vector<oracle::Array> inputs,
         const Options& options);

  /// Throws as the op would, if the call is bad.
  explicit Grader(const Call& call);

  [[nodiscard]] const Shape& output_shape() const { return solution_.shape; }

  /// `unwritten` is as Storage::unwritten() gives it, or empty.
  [[nodiscard]] Summary grade(const Tensor& output, const std::optional<Budget>& budget,
                              const std::vector<bool>& unwritten = {}) const;

  /// Records a fault of the call as a whole.
  void add_fault(Summary& summary, Fault fault, const std::string& message) const;

  /// The whole call in decimal, with the first fault of its summary.
  [[nodiscard]] Example example(const std::string& label, const Tensor& output,
                                const Summary& summary) const;

 private:
  /// One real number of the output.
  struct Place {
    std::size_t row;
    std::size_t position;
    bool is_phase;
  };

  void grade_place(Summary& summary, const Place& place, double got, bool is_unwritten,
                   std::map<std::string, Place>& notable) const;
  [[nodiscard]] std::size_t output_index(const Place& place) const;
  [[nodiscard]] const oracle::Reference& reference(const Place& place) const;
  [[nodiscard]] Rules rules(const Place& place, const std::optional<Budget>& budget) const;
  [[nodiscard]] Witness witness(const Place& place, const oracle::Array& output,
                                const std::optional<Budget>& budget) const;

  DType dtype_;
  std::string call_text_;
  oracle::Problem problem_;
  oracle::Solution solution_;
  /// Each output's place on the op's Axis.
  std::vector<double> places_;
};

}  // namespace lastbit::accuracy
