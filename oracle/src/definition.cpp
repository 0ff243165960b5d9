#include "definition.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace lastbit::oracle {
namespace {

Sizes dims_of(const Problem& problem) { return problem.get<Sizes>("dim").value_or(Sizes{}); }
bool keeps_dims(const Problem& problem) { return problem.get<bool>("keepdim").value_or(false); }

Rows one_row(const Problem& problem) {
  const Sizes shape = joint_shape(problem.inputs);
  Sizes every_dim(shape.size());
  std::iota(every_dim.begin(), every_dim.end(), 0);
  return {shape, every_dim};
}

}  // namespace

bool Row::is_decided(std::size_t position) const {
  const std::size_t index = output_index(position);
  const std::vector<std::size_t>& only = problem_.only;
  if (!only.empty() && !std::binary_search(only.begin(), only.end(), index)) return true;
  return solution_.real[index].kind != Reference::Kind::undecided &&
         (!is_complex() || solution_.imag[index].kind != Reference::Kind::undecided);
}

bool Row::is_decided() const {
  for (std::size_t position = 0; position < (solution_.reduces ? 1 : length()); ++position) {
    if (!is_decided(position)) return false;
  }
  return true;
}

void Row::put(std::size_t position, const Reference& real) {
  solution_.real[output_index(position)] = real;
}

void Row::put(std::size_t position, const Reference& real, const Reference& imag) {
  put(position, real);
  solution_.imag[output_index(position)] = imag;
}

Reference Row::exactly(double value) const {
  return std::isfinite(value) && value != 0 ? enclose(value) : special(value, problem_.format);
}

std::string reduction_of(const Problem& problem) {
  return problem.get<std::string>("reduction").value_or("mean");
}

Reference non_finite(double value) {
  if (std::isnan(value)) return {.kind = Reference::Kind::nan};
  return {.kind = value > 0 ? Reference::Kind::plus_infinity : Reference::Kind::minus_infinity};
}

Reference special(double value, const Format& format) {
  if (value != 0) return non_finite(value);
  return {.kind = Reference::Kind::finite,
          .ulp_exponent = format.min_exponent - format.precision + 1,
          .nearest = value};
}

Solution pointwise(const Problem& problem) {
  const Sizes shape = joint_shape(problem.inputs);
  return {shape, Rows(shape, {}), false, true};
}

Solution along_dim(const Problem& problem) {
  const Sizes shape = joint_shape(problem.inputs);
  return {shape, Rows(shape, dims_of(problem)), false, false};
}

Solution reduce_dims(const Problem& problem) {
  const Rows rows(joint_shape(problem.inputs), dims_of(problem));
  return {rows.reduced_shape(keeps_dims(problem)), rows, true, false};
}

Solution reduce_any_dims(const Problem& problem) {
  if (!dims_of(problem).empty()) return reduce_dims(problem);
  const Rows rows = one_row(problem);
  return {rows.reduced_shape(keeps_dims(problem)), rows, true, false};
}

Solution reduce_dims_backward(const Problem& problem) {
  const Sizes& shape = problem.inputs.back().shape;
  Solution solution{shape, Rows(shape, dims_of(problem)), false, false};
  solution.gradient_shape = solution.rows.reduced_shape(keeps_dims(problem));
  return solution;
}

Solution loss_reduction(const Problem& problem) {
  if (reduction_of(problem) == "none") return pointwise(problem);
  return {{}, one_row(problem), true, false};
}

}  // namespace lastbit::oracle
