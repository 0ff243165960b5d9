#include "grading/explain.h"

#include <algorithm>
#include <cmath>
#include <iomanip>

#include "calls/test_case.h"
#include "core/float_mode.h"
#include "core/text.h"
#include "lastbit/tensors.h"
#include "metric/verdict.h"

namespace lastbit::accuracy {
namespace {

// From a hex float, or a pair of them in parentheses.
std::string in_decimal(const std::string& element, const Format& format) {
  const auto from = [&](std::size_t start) {
    return decimal(leading_number<double>(element.c_str() + start).first, format);
  };
  if (!element.starts_with('(')) return from(0);
  return text('(', from(1), ", ", from(element.find(' ') + 1), ')');
}

std::string input_lines(const Witness& witness, const std::string& name) {
  const std::vector<std::string>& values = witness.inputs.at(name);
  const DType dtype = witness.dtypes.at(name);
  const std::string decimals = join(
      values, ", ", [&](const std::string& value) { return in_decimal(value, format_of(dtype)); });
  const std::string hexes = is_integral(dtype) ? decimals : join(values);
  const std::string part =
      std::ssize(values) >= witness.row_length
          ? ""
          : text("  (elements ", witness.row_start, " to ",
                 witness.row_start + std::ssize(values) - 1, " of ", witness.row_length, ')');
  return text('[', decimals, ']', part,
              decimals == hexes ? "" : text("\n              [", hexes, ']'));
}

std::string with_hex(const std::string& decimals, const std::string& hexes) {
  return decimals == hexes ? hexes : text(decimals, "  (", hexes, ')');
}

}  // namespace

std::string explain(const Witness& witness) {
  const StandardFloatMode mode;
  std::vector<std::string> lines;
  const auto line = [&](std::string_view label, const std::string& content) {
    lines.push_back(text("  ", std::left, std::setw(11), label, ' ', content));
  };
  line("call", witness.call);
  for (const auto& [name, values] : witness.inputs) line(name, input_lines(witness, name));
  if (!witness.message.empty()) {
    line("what", witness.message);
    return join(lines, "\n");
  }
  const Format format = format_of(witness.dtypes.at(witness.output));
  line("index", text(to_string(witness.index), witness.part.empty() ? "" : ", ", witness.part,
                     witness.output == Node().output ? "" : " of " + witness.output));
  line("got", with_hex(in_decimal(witness.got, format), witness.got));
  // Two digits more than the format needs, to show on which side of a value the result lies.
  const int digits = format.precision * 3 / 10 + 4;
  line("exact", with_hex(text(std::setprecision(digits),
                              leading_number<long double>(witness.exact.c_str()).first),
                         witness.exact));
  if (witness.ulps > 0) line("error", text(std::setprecision(7), witness.ulps, " ULP"));
  return join(lines, "\n");
}

std::string explain(const Summary& summary) {
  const StandardFloatMode mode;
  std::vector<std::string> lines;
  const auto section = [&](const std::string& title, const std::string& key) {
    lines.push_back(text(title, ":\n", explain(summary.witnesses.at(key))));
  };
  for (const auto& [fault, count] : summary.faults) {
    std::string words = fault;
    std::ranges::replace(words, '_', ' ');
    const bool is_sized = fault == name(Fault::over_budget) || fault == name(Fault::gross_error);
    const std::string share =
        summary.outputs == 0 ? "" : text(" in ", count, " of ", summary.outputs, " outputs");
    section(text(words, share,
                 count == 1 ? ""
                 : is_sized ? ", the worst"
                            : ", the first"),
            is_sized ? "tightest" : fault);
  }
  const bool shows_an_error = summary.faults.contains(std::string(name(Fault::over_budget))) ||
                              summary.faults.contains(std::string(name(Fault::gross_error)));
  if (!shows_an_error && summary.witnesses.contains("worst")) section("the largest error", "worst");
  if (verdict(summary) == Verdict::undecided) {
    for (const std::string& reason : unchecked(summary)) lines.push_back("undecided: " + reason);
  }
  return join(lines, "\n");
}

std::string show_tensors(const Call& call, const Tensor& output) {
  std::string lines;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    lines += text(arguments(call.op).inputs[i], ":\n", call.inputs[i], '\n');
  }
  return text(lines, "output:\n", output);
}

}  // namespace lastbit::accuracy
