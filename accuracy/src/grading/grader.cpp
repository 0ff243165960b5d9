#include "grading/grader.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "calls/describe.h"
#include "core/text.h"
#include "inputs/suite.h"

namespace lastbit::accuracy {
namespace {

std::vector<double> axis_places(const oracle::Problem& problem, const oracle::Solution& solution) {
  const oracle::Rows& rows = solution.rows;
  const Axis& axis = suite(problem.op).axis;
  std::vector<double> places(solution.real.size(), NAN);
  const std::size_t primary = arguments(problem.op).primary();
  std::vector<std::vector<double>> values(problem.inputs.size());
  for (std::size_t row = 0; row < rows.count(); ++row) {
    if (rows.length(row) == 0) continue;
    for (std::size_t input = 0; input < values.size(); ++input) {
      const oracle::Array& array = problem.inputs[(primary + input) % values.size()];
      values[input].resize(rows.length(row));
      for (std::size_t i = 0; i < rows.length(row); ++i) {
        values[input][i] = array.real[rows.index(row, i)];
      }
    }
    const std::vector<double> along = axis.places(values);
    if (solution.reduces) places[row] = along.back();
    for (std::size_t i = 0; !solution.reduces && i < rows.length(row); ++i) {
      places[rows.index(row, i)] = along[i];
    }
  }
  return places;
}

}  // namespace

Grader::Grader(const TestCase& test, std::size_t node)
    : dtype_(output_types(test)[node].dtype),
      problem_(problem_of(test, test.program.nodes[node], dtype_)),
      solution_(oracle::solve(problem_)) {
  const Node& own = test.program.nodes[node];
  common_ = call_witness(test);
  common_.output = own.output;
  common_.dtypes[own.output] = dtype_;
  for (const std::string& argument : arguments(own.op).inputs) {
    const Input& input = test.input(own.arguments.at(argument));
    input_names_.push_back(input.name);
    common_.dtypes[input.name] = input.dtype;
  }
  problem_.inputs = oracle::spread(std::move(problem_.inputs), solution_);
  if (test.program.is_named_op() && solution_.inputs_follow_rows) {
    axis_places_ = axis_places(problem_, solution_);
  }
  for (const double phase : problem_.inputs[0].imag) {
    if (std::isfinite(phase)) largest_phase_ = std::max(largest_phase_, std::fabs(phase));
  }
  // Each element may add half a turn, and the factor is room for rounding.
  const auto length = static_cast<double>(solution_.rows.length());
  largest_phase_ = 2 * (largest_phase_ + std::numbers::pi * length);
}

Summary Grader::grade(const Tensor& output, const std::optional<Budget>& budget,
                      const std::vector<bool>& unwritten) const {
  Summary summary = Summary::of_call(budget);
  const oracle::Array values = read_array(output);
  std::map<std::string_view, Place> notable;
  for_each_place([&](const Place& place) {
    const bool is_unwritten = !unwritten.empty() && unwritten[number(place)];
    if (!is_unwritten && !is_wanted(place)) return;
    ++summary.outputs;
    const Grade result = is_unwritten ? Grade{Fault::unwritten}
                                      : accuracy::grade(value(values, place), reference(place),
                                                        rules(place, budget));
    summary.add(result, axis_place(place), [&](std::string_view key, bool replaces) {
      if (replaces || !notable.contains(key)) notable[key] = place;
    });
  });
  for (const auto& [key, place] : notable) {
    summary.witnesses[std::string(key)] = witness(place, value(values, place), budget);
  }
  return summary;
}

bool Grader::is_wanted(const Place& place) const {
  return problem_.only.empty() || std::ranges::binary_search(problem_.only, output_index(place));
}

std::size_t Grader::number(const Place& place) const {
  return is_complex(dtype_) ? 2 * output_index(place) + (place.is_imag ? 1 : 0)
                            : output_index(place);
}

double Grader::value(const oracle::Array& output, const Place& place) const {
  return (place.is_imag ? output.imag : output.real)[output_index(place)];
}

double Grader::axis_place(const Place& place) const {
  return axis_places_.empty() ? NAN : axis_places_[output_index(place)];
}

std::size_t Grader::output_index(const Place& place) const {
  return solution_.reduces ? place.row : solution_.rows.index(place.row, place.position);
}

const oracle::Reference& Grader::reference(const Place& place) const {
  return (place.is_imag ? solution_.imag : solution_.real)[output_index(place)];
}

Rules Grader::rules(const Place& place, const std::optional<Budget>& budget) const {
  return {problem_.format, budget, solution_.has_signed_zeros,
          place.is_imag && solution_.has_phases, largest_phase_};
}

Witness Grader::witness(const Place& place, double got, const std::optional<Budget>& budget) const {
  Witness found = common_;
  found.index = unravel(output_index(place), solution_.shape);
  const char* const second_part = solution_.has_phases ? "phase" : "imag";
  found.part = !is_complex(dtype_) ? "" : place.is_imag ? second_part : "real";
  found.got = hex(got);
  found.rounded = hex(correctly_rounded(reference(place), problem_.format));
  found.exact = hex(nearly_exact(reference(place)));
  if (const auto error = accuracy::grade(got, reference(place), rules(place, budget)).error) {
    found.ulps = error->ulps;
    found.budget_share = error->budget_share;
    found.over_noise = error->over_noise;
    if (tolerance(budget).noise > 0) found.noise = reference(place).noise.deviation;
  }
  if (!solution_.inputs_follow_rows) return found;

  found.inputs.clear();
  const oracle::Rows& rows = solution_.rows;
  const std::size_t length = rows.length(place.row);
  const std::size_t end = std::min(std::max(place.position + 1, kListedInputs), length);
  const std::size_t start = end - std::min(end, kListedInputs);
  found.row_length = static_cast<std::int64_t>(length);
  found.row_start = static_cast<std::int64_t>(start);
  for (std::size_t input = 0; input < problem_.inputs.size(); ++input) {
    std::vector<std::string>& listed = found.inputs[input_names_[input]];
    listed.clear();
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
  const Format given = format_of(common_.dtypes.at(input_names_[0]));
  const std::string inputs =
      join(problem_.inputs, ", ", [&](const auto& input) { return decimal_list(input, given); });
  const auto& remarks = summary.faults.empty() ? summary.conventions : summary.faults;
  return {label, inputs, decimal_list(expected, format), decimal_list(read_array(output), format),
          remarks.empty() ? "" : remarks.begin()->first};
}

}  // namespace lastbit::accuracy
