#include "calls/describe.h"

#include <algorithm>
#include <ranges>

#include "core/text.h"

namespace lastbit::accuracy {
namespace {

template <class Print>
std::string element(const oracle::Array& array, std::size_t index, Print print) {
  if (!array.is_complex) return print(array.real[index]);
  return text("(", print(array.real[index]), ", ", print(array.imag[index]), ")");
}

std::string integers_text(const Input& input) {
  const auto& [shape, values, imag, is_complex] = input.values;
  if (shape.size() == 1 && values.size() <= kListedInputs) {
    return to_string(Shape(values.begin(), values.end()));
  }
  return text(name(input.dtype), " of shape ", to_string(shape));
}

// As Python would write it, but for quotes.
std::string attribute_text(const Attribute& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "True" : "False";
  if (const auto* number = std::get_if<double>(&value)) return decimal(*number, oracle::kFloat64);
  if (const auto* word = std::get_if<std::string>(&value)) return *word;
  const auto* list = std::get_if<Shape>(&value);
  if (list == nullptr) return text(std::get<std::int64_t>(value));
  return list->size() == 1 ? text(list->front()) : to_string(*list);
}

// As ", dim=-1, keepdim=False", in the op's order.
std::string options_text(const TestCase& test, const Node& node) {
  std::string all;
  for (const std::string& option : arguments(node.op).options) {
    if (const auto input = node.arguments.find(option); input != node.arguments.end()) {
      const bool has_name = !test.program.is_named_op();
      all += text(", ", option, '=',
                  has_name ? input->second : integers_text(test.input(input->second)));
    } else if (const auto given = node.attributes.find(option); given != node.attributes.end()) {
      const std::string value = attribute_text(given->second);
      if (option != "unsafe" || value == "True") all += text(", ", option, '=', value);
    }
  }
  return all;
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

std::string describe_call(const TestCase& test) {
  const std::vector<Node>& nodes = test.program.nodes;
  if (test.program.is_named_op()) {
    return text("shape ", to_string(domain_of(test)), options_text(test, nodes[0]));
  }
  const auto step = [&](const Node& node) {
    const auto input = [&](const std::string& argument) { return node.arguments.at(argument); };
    return text(node.output, " = ", node.op, '(', join(arguments(node.op).inputs, ", ", input),
                options_text(test, node), ')');
  };
  const auto typed = [](const Input& input) {
    return text(input.name, ": ", name(input.dtype), ' ', to_string(input.values.shape));
  };
  return text(join(nodes, "; ", step), "; with ", join(test.inputs, ", ", typed));
}

Witness call_witness(const TestCase& test) {
  Witness witness;
  witness.call = describe_call(test);
  const bool has_row = test.program.is_named_op();
  if (has_row) {
    const std::size_t primary = arguments(test.program.name).primary();
    witness.row_length = std::ssize(test.inputs[primary].values.real);
  }
  for (const Input& input : test.inputs) {
    const std::size_t count = input.values.real.size();
    if (has_row ? is_integral(input.dtype) : count > kListedInputs) continue;
    witness.dtypes[input.name] = input.dtype;
    std::vector<std::string>& listed = witness.inputs[input.name];
    for (std::size_t i = 0; i < std::min(count, kListedInputs); ++i) {
      listed.push_back(hex_element(input.values, i));
    }
  }
  return witness;
}

void add_call_fault(Summary& summary, const CallFault& fault, Witness witness) {
  summary.count(fault.kind);
  if (ends_process(fault.kind)) ++summary.lost_calls;
  // A subject's own words must not steer a terminal.
  witness.message = fault.message;
  std::ranges::replace_if(
      witness.message, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, ' ');
  summary.witnesses.emplace(name(fault.kind), std::move(witness));
}

std::string hex_element(const oracle::Array& array, std::size_t index) {
  return element(array, index, hex);
}

std::string decimal_list(const oracle::Array& array, const Format& format) {
  const auto print = [&](std::size_t index) {
    return element(array, index, [&](double x) { return decimal(x, format); });
  };
  return text('[', join(std::views::iota(std::size_t{0}, array.real.size()), ", ", print), ']');
}

}  // namespace lastbit::accuracy
