#include <algorithm>
#include <bit>
#include <map>
#include <stdexcept>

#include "definition.h"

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

Solution lay_out(const Problem& problem) { return definition_of(problem.op).lay_out(problem); }

Solution solve(const Problem& problem, long precision_cap) {
  const Definition& definition = definition_of(problem.op);
  Problem expanded = problem;
  for (Array& input : expanded.inputs) input = broadcast(input, problem.inputs[0].shape);
  Solution solution = definition.lay_out(expanded);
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
  return solution;
}

}  // namespace lastbit::oracle
