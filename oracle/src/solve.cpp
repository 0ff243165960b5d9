#include <bit>
#include <map>
#include <stdexcept>

#include "definition.h"
#include "noise/formula.h"

namespace lastbit::oracle {
namespace {

std::map<std::string, Definition>& definitions() {
  static std::map<std::string, Definition> all;
  return all;
}

const Definition& definition_of(const std::string& op) {
  const auto found = definitions().find(op);
  if (found == definitions().end()) throw std::invalid_argument("no oracle for " + op);
  return found->second;
}

// Enough unless something cancels: the format, the tightness, a bit for each doubling of the row,
// and a few for the formula. MPFR is quickest just below a whole number of 64-bit limbs.
long first_precision(const Format& format, std::size_t length) {
  const long needed = format.precision + 20 + static_cast<long>(std::bit_width(length)) + 8;
  return needed / 64 * 64 + 63;
}

// Every element takes its row's value, and those in gaps take 0.
Array along_rows(const Array& per_row, const Rows& rows) {
  const std::vector<double> zeros(element_count(rows.shape()));
  Array all{rows.shape(), zeros, per_row.is_complex ? zeros : std::vector<double>(),
            per_row.is_complex};
  for (std::size_t row = 0; row < per_row.real.size(); ++row) {
    for (std::size_t i = 0; i < rows.length(row); ++i) {
      all.real[rows.index(row, i)] = per_row.real[row];
      if (all.is_complex) all.imag[rows.index(row, i)] = per_row.imag[row];
    }
  }
  return all;
}

}  // namespace

Define::Define(Definition definition) {
  const std::string op = definition.op;
  definitions().emplace(op, std::move(definition));
}

std::vector<std::string> ops() {
  std::vector<std::string> names;
  for (const auto& [op, definition] : definitions()) names.push_back(op);
  return names;
}

bool has_screen(const std::string& op) { return definition_of(op).screens.in_double != nullptr; }

void screen(const Problem& rows, std::vector<Estimate<double>>& estimates) {
  definition_of(rows.op).screens.in_double(rows, estimates);
}

void screen(const Problem& rows, std::vector<Estimate<long double>>& estimates) {
  definition_of(rows.op).screens.in_long_double(rows, estimates);
}

Solution lay_out(const Problem& problem) {
  const Definition& definition = definition_of(problem.op);
  Solution layout = definition.lay_out(problem);
  layout.has_phases = definition.has_phases;
  return layout;
}

std::vector<Array> spread(std::vector<Array> inputs, const Solution& layout) {
  if (!layout.inputs_follow_rows) return inputs;
  if (layout.gradient_shape) {
    inputs[0] = along_rows(broadcast(inputs[0], layout.gradient_shape.value()), layout.rows);
  }
  for (Array& input : inputs) {
    if (input.shape != layout.rows.shape()) input = broadcast(input, layout.rows.shape());
  }
  return inputs;
}

Solution solve(const Problem& problem, long precision_cap) {
  const Definition& definition = definition_of(problem.op);
  Solution solution = lay_out(problem);
  Problem expanded = problem;
  expanded.inputs = spread(std::move(expanded.inputs), solution);
  solution.real.resize(element_count(solution.shape));
  if (expanded.inputs[0].is_complex) solution.imag.resize(solution.real.size());

  const long first = first_precision(problem.format, solution.rows.length());
  for (std::size_t index = 0; index < solution.rows.count(); ++index) {
    Row row(expanded, solution, index);
    for (long bits = first; bits <= precision_cap && !row.is_decided(); bits = 2 * bits + 1) {
      const WorkingPrecision precision(bits);
      definition.evaluate(row);
      row.mark_as_tried();
    }
  }
  usual::add_noise(expanded, solution);
  return solution;
}

}  // namespace lastbit::oracle
