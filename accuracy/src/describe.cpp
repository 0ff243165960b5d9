#include "describe.h"

#include <algorithm>

#include "accuracy/scenario.h"
#include "accuracy/suite.h"
#include "core/text.h"
#include "tensor/elements.h"

namespace lastbit::accuracy {
namespace {

template <class Print>
std::string element(const oracle::Array& array, std::size_t index, Print print) {
  if (!array.is_complex) return print(array.real[index]);
  return text("(", print(array.real[index]), ", ", print(array.imag[index]), ")");
}

std::string boundaries_text(const std::optional<Tensor>& boundaries) {
  if (!boundaries) return "";
  const std::vector<std::int64_t> values = read_indices("", "", *boundaries);
  if (boundaries->rank() == 1 && values.size() <= kListedInputs) return to_string(values);
  return text(name(boundaries->dtype()), " of shape ", to_string(boundaries->shape()));
}

// Empty for an option that is not given.
std::string option_value(const std::string& option, const Options& options) {
  const Segmentation& segments = options.segments;
  const auto number = [](double x) { return decimal(x, oracle::kFloat64); };
  if (option == "dim")
    return options.dim.size() == 1 ? text(options.dim[0]) : to_string(options.dim);
  if (option == "keepdim") return options.keepdim ? "True" : "False";
  if (option == "reduction") return std::string(name(options.reduction));
  if (option == "beta") return number(options.beta);
  if (option == "correction") return number(options.correction);
  if (option == "reduce") return std::string(name(options.reduce));
  if (option == "lengths") return boundaries_text(segments.lengths);
  if (option == "offsets") return boundaries_text(segments.offsets);
  if (option == "axis") return text(segments.axis);
  if (option == "unsafe") return segments.unsafe ? "True" : "";
  return segments.initial ? number(*segments.initial) : "";
}

}  // namespace

Shape unravel(std::size_t index, const Shape& shape) {
  Shape indices(shape.size());
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    indices[dim] = static_cast<std::int64_t>(index % shape[dim]);
    index /= shape[dim];
  }
  return indices;
}

void add_call_fault(Summary& summary, const Mishap& mishap, const std::string& op,
                    const std::vector<oracle::Array>& inputs, const Options& options) {
  summary.count(mishap.fault);
  if (ends_process(mishap.fault)) ++summary.lost_calls;
  Witness witness;
  witness.call = describe_call(arguments(op), domain_of(op, inputs), options);
  // A subject's own words must not steer a terminal.
  witness.message = mishap.message;
  std::ranges::replace_if(
      witness.message, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, ' ');
  witness.row_length = std::ssize(inputs[arguments(op).primary()].real);
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    std::vector<std::string>& listed = witness.inputs[arguments(op).inputs[input]];
    for (std::size_t i = 0; i < std::min(inputs[input].real.size(), kListedInputs); ++i) {
      listed.push_back(hex_element(inputs[input], i));
    }
  }
  summary.witnesses.emplace(name(mishap.fault), std::move(witness));
}

std::string describe_call(const Signature& signature, const Shape& shape, const Options& options) {
  std::string description = "shape " + to_string(shape);
  for (const std::string& option : signature.options) {
    const std::string value = option_value(option, options);
    if (!value.empty()) description += text(", ", option, "=", value);
  }
  return description;
}

std::string hex_element(const oracle::Array& array, std::size_t index) {
  return element(array, index, hex);
}

std::string decimal_list(const oracle::Array& array, const Format& format) {
  std::string list;
  for (std::size_t index = 0; index < array.real.size(); ++index) {
    list += index == 0 ? "" : ", ";
    list += element(array, index, [&](double x) { return decimal(x, format); });
  }
  return "[" + list + "]";
}

}  // namespace lastbit::accuracy
