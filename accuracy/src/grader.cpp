#include "accuracy/grader.h"

#include <algorithm>
#include <cmath>

#include "accuracy/storage.h"
#include "accuracy/suite.h"
#include "core/text.h"
#include "describe.h"

namespace lastbit::accuracy {
namespace {

constexpr std::size_t kListedInputs = 8;

oracle::Problem make_problem(const std::string& op, DType dtype, std::vector<oracle::Array> inputs,
                             const Options& options) {
  for (std::size_t index = 1; index < inputs.size(); ++index) {
    inputs[index] = oracle::broadcast(inputs[index], inputs[0].shape);
  }
  return {op,          std::move(inputs), format_of(dtype),
          options.dim, options.keepdim,   std::string(name(options.reduction))};
}

std::vector<oracle::Array> checked_inputs(const Call& call) {
  output_shape(call);
  std::vector<oracle::Array> inputs;
  inputs.reserve(call.inputs.size());
  for (const Tensor& input : call.inputs) inputs.push_back(read_array(input));
  return inputs;
}

std::vector<double> axis_places(const oracle::Problem& problem, const oracle::Solution& solution) {
  const oracle::Rows& rows = solution.rows;
  const Axis& axis = suite(problem.op).axis;
  std::vector<double> places(solution.real.size(), NAN);
  std::vector<std::vector<double>> values(problem.inputs.size(),
                                          std::vector<double>(rows.length()));
  for (std::size_t row = 0; row < rows.count() && rows.length() > 0; ++row) {
    for (std::size_t input = 0; input < values.size(); ++input) {
      for (std::size_t i = 0; i < rows.length(); ++i) {
        values[input][i] = problem.inputs[input].real[rows.index(row, i)];
      }
    }
    const std::vector<double> along = axis.places(values);
    if (solution.reduces) places[row] = along.back();
    for (std::size_t i = 0; !solution.reduces && i < rows.length(); ++i) {
      places[rows.index(row, i)] = along[i];
    }
  }
  return places;
}

Shape unravel(std::size_t index, const Shape& shape) {
  Shape indices(shape.size());
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    indices[dim] = static_cast<std::int64_t>(index % shape[dim]);
    index /= shape[dim];
  }
  return indices;
}

}  // namespace

Grader::Grader(const std::string& op, DType dtype, std::vector<oracle::Array> inputs,
               const Options& options)
    : dtype_(dtype),
      call_text_(describe_call(signature(op), inputs[0].shape, options)),
      problem_(make_problem(op, dtype, std::move(inputs), options)),
      solution_(oracle::solve(problem_)),
      places_(axis_places(problem_, solution_)) {}

Grader::Grader(const Call& call)
    : Grader(call.op, call.inputs.at(0).dtype(), checked_inputs(call), call.options) {}

Summary Grader::grade(const Tensor& output, const std::optional<Budget>& budget,
                      const std::vector<bool>& unwritten) const {
  Summary summary;
  summary.budget = budget;
  summary.calls = 1;
  if (output.shape() != solution_.shape) {
    add_fault(summary, Fault::wrong_shape,
              text("the output has shape ", to_string(output.shape()), ", not ",
                   to_string(solution_.shape)));
  }
  if (output.dtype() != dtype_) {
    add_fault(summary, Fault::wrong_dtype,
              text("the output has dtype ", name(output.dtype()), ", not ", name(dtype_)));
  }
  if (!summary.faults.empty()) return summary;

  const oracle::Array values = read_array(output);
  const std::size_t parts = values.is_complex ? 2 : 1;
  const std::size_t per_row = solution_.reduces ? 1 : solution_.rows.length();
  std::map<std::string, Place> notable;
  for (std::size_t row = 0; row < solution_.rows.count(); ++row) {
    for (std::size_t number = 0; number < per_row * parts; ++number) {
      const Place place{row, number / parts, number % parts == 1};
      const std::size_t index = output_index(place);
      grade_place(summary, place, (place.is_phase ? values.imag : values.real)[index],
                  !unwritten.empty() && unwritten[index * parts + number % parts], notable);
    }
  }
  for (const auto& [key, place] : notable) summary.witnesses[key] = witness(place, values, budget);
  return summary;
}

void Grader::grade_place(Summary& summary, const Place& place, double got, bool is_unwritten,
                         std::map<std::string, Place>& notable) const {
  ++summary.outputs;
  const Grade result = is_unwritten
                           ? Grade{Fault::unwritten}
                           : accuracy::grade(got, reference(place), rules(place, summary.budget));
  if (result.fault) {
    summary.count(*result.fault);
    notable.emplace(name(*result.fault), place);
  }
  if (!result.error) return;
  if (summary.measured == 0 || result.error->ulps > summary.max_ulp) notable["worst"] = place;
  if (result.error->budget_share > summary.max_budget_share) notable["tightest"] = place;
  summary.add(*result.error, places_[output_index(place)]);
}

void Grader::add_fault(Summary& summary, Fault fault, const std::string& message) const {
  summary.count(fault);
  Witness& witness = summary.witnesses[std::string(name(fault))];
  witness.call = call_text_;
  witness.message = message;
}

std::size_t Grader::output_index(const Place& place) const {
  return solution_.reduces ? place.row : solution_.rows.index(place.row, place.position);
}

const oracle::Reference& Grader::reference(const Place& place) const {
  return (place.is_phase ? solution_.imag : solution_.real)[output_index(place)];
}

Rules Grader::rules(const Place& place, const std::optional<Budget>& budget) const {
  return {problem_.format, budget, solution_.has_signed_zeros, place.is_phase};
}

Witness Grader::witness(const Place& place, const oracle::Array& output,
                        const std::optional<Budget>& budget) const {
  const std::size_t index = output_index(place);
  const double got = (place.is_phase ? output.imag : output.real)[index];
  Witness found;
  found.call = call_text_;
  found.index = unravel(index, solution_.shape);
  found.part = !output.is_complex ? "" : place.is_phase ? "phase" : "real";
  found.got = hex(got);
  found.rounded = hex(correctly_rounded(reference(place), problem_.format));
  found.exact = hex(nearly_exact(reference(place)));
  if (const auto error = accuracy::grade(got, reference(place), rules(place, budget)).error) {
    found.ulps = error->ulps;
    found.budget_share = error->budget_share;
  }

  const oracle::Rows& rows = solution_.rows;
  const std::size_t end = std::min(std::max(place.position + 1, kListedInputs), rows.length());
  const std::size_t start = end - std::min(end, kListedInputs);
  found.row_length = static_cast<std::int64_t>(rows.length());
  found.row_start = static_cast<std::int64_t>(start);
  for (std::size_t input = 0; input < problem_.inputs.size(); ++input) {
    std::vector<std::string>& listed = found.inputs[signature(problem_.op).inputs[input]];
    for (std::size_t i = start; i < end; ++i) {
      listed.push_back(hex_element(problem_.inputs[input], rows.index(place.row, i)));
    }
  }
  return found;
}

Example Grader::example(const std::string& label, const Tensor& output,
                        const Summary& summary) const {
  const Format& format = problem_.format;
  oracle::Array expected{solution_.shape, {}, {}, is_complex(dtype_)};
  for (const auto& part : solution_.real) expected.real.push_back(correctly_rounded(part, format));
  for (const auto& part : solution_.imag) expected.imag.push_back(correctly_rounded(part, format));
  std::string inputs;
  for (const oracle::Array& input : problem_.inputs) {
    inputs += text(inputs.empty() ? "" : ", ", decimal_list(input, format));
  }
  return {label, inputs, decimal_list(expected, format), decimal_list(read_array(output), format),
          summary.faults.empty() ? "" : summary.faults.begin()->first};
}

}  // namespace lastbit::accuracy
