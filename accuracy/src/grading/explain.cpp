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

std::string remark_on(std::string_view fault, bool has_budget) {
  if (is_failure(fault, has_budget) || fault == name(Fault::undecided)) return "";
  const bool is_shared = fault == name(Fault::gross_error) || fault == name(Fault::shared_overflow);
  return is_shared ? " (a remark: the usual formula has it too)" : " (a remark)";
}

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
  if (witness.over_noise > 0) {
    line("noise", text(std::setprecision(3), witness.noise, " is expected, and the error is ",
                       witness.over_noise, " times that"));
  }
  if (witness.rms_over_noise > 0) {
    line("all outputs", text(std::setprecision(3), witness.rms_over_noise,
                             " times their noise, as a root mean square"));
  }
  return join(lines, "\n");
}

std::string explain(const Summary& summary) {
  const StandardFloatMode mode;
  std::vector<std::string> lines;
  const auto section = [&](const std::string& title, const std::string& key) {
    lines.push_back(text(title, ":\n", explain(summary.witnesses.at(key))));
  };
  bool shows_an_error = summary.has(Fault::rms_over_noise);
  for (const auto& [fault, count] : summary.faults) {
    std::string words = fault;
    std::ranges::replace(words, '_', ' ');
    const std::string key = summary.key_to_show(fault);
    const bool is_of_outputs = summary.outputs > 0 && fault != name(Fault::rms_over_noise);
    const std::string share =
        is_of_outputs ? text(" in ", count, " of ", summary.outputs, " outputs") : "";
    const char* const which = is_extreme(key) ? ", the worst" : ", the first";
    section(
        text(words, share, remark_on(fault, summary.budget.has_value()), count == 1 ? "" : which),
        key);
    shows_an_error = shows_an_error || is_extreme(key);
  }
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
