#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "calls/test_case.h"
#include "core/text.h"
#include "metric/format.h"

namespace lastbit::accuracy {
namespace {

// With gaps and empty dims counted in. Far above any case that lastbit makes.
constexpr double kMostElements = 1 << 24;
constexpr std::size_t kMostArrays = 64;

void require(bool holds, std::string_view what) {
  if (!holds) throw std::invalid_argument(std::string(what));
}

// Names become parts of file names, and variables in snippets.
void check_name(const std::string& name) {
  constexpr std::string_view kLetters =
      "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  require(!name.empty() && name.size() <= 64 && name[0] > '9' &&
              name.find_first_not_of(kLetters) == std::string::npos,
          "a name is not an identifier of up to 64 letters, digits and underscores");
}

void check_layout(const Shape& shape, const Layout& layout) {
  std::vector<std::size_t> dims(shape.size());
  std::iota(dims.begin(), dims.end(), 0);
  require(layout.order.empty() || std::ranges::is_permutation(layout.order, dims),
          "a layout's order is not one of its dims");
  require(layout.steps.empty() ||
              (layout.steps.size() == dims.size() && std::ranges::count(layout.steps, 0) == 0),
          "a layout does not have a nonzero step for each dim");
  require(layout.offset >= 0, "a layout's offset is negative");
  double extent = 1;
  for (const std::int64_t size : shape) {
    require(size >= 0, "a shape has a negative size");
    extent *= std::max(static_cast<double>(size), 1.0);
  }
  for (const std::int64_t step : layout.steps) extent *= std::fabs(static_cast<double>(step));
  require(static_cast<double>(layout.offset) + extent <= kMostElements,
          "an array takes more than 2^24 elements");
}

void check_values(const std::vector<double>& values, std::size_t count, DType dtype) {
  require(values.size() == count, text("an input has ", values.size(), " values, not ", count));
  for (const double value : values) {
    if (is_value_of(part_dtype(dtype), value)) continue;
    throw std::invalid_argument(
        text("'", decimal(value, oracle::kFloat64), "' is not a value of ", name(dtype)));
  }
}

void check_input(const Input& input) {
  const oracle::Array& array = input.values;
  check_layout(array.shape, {});
  check_layout(array.shape, input.layout);
  require(array.is_complex == is_complex(input.dtype), "an input's parts do not fit its dtype");
  const std::size_t count = oracle::element_count(array.shape);
  check_values(array.real, count, input.dtype);
  check_values(array.imag, array.is_complex ? count : 0, input.dtype);
}

void check_names(const TestCase& test) {
  const Program& program = test.program;
  check_name(program.name);
  std::set<std::string> names;
  const auto add = [&](const std::string& name) {
    check_name(name);
    require(names.insert(name).second, text("two arrays are called ", name));
  };
  for (const Input& input : test.inputs) add(input.name);
  for (const Node& node : program.nodes) add(node.output);
  require(!program.nodes.empty() && names.size() <= kMostArrays,
          "a program needs an output, and may have up to 64 inputs and outputs");
  require(program.is_named_op() || !test.output_dtype, "only a named op can have an output_dtype");
  if (!program.is_named_op()) return;
  const std::vector<std::string>& wanted = arguments(program.name).inputs;
  const Node& node = program.nodes[0];
  bool is_plain = test.inputs.size() == node.arguments.size() && node.output == Node().output;
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    const auto& [name, dtype, values, layout] = test.inputs[i];
    is_plain = is_plain && node.arguments.contains(name) && node.arguments.at(name) == name &&
               (i >= wanted.size() || (name == wanted[i] && dtype == test.inputs[0].dtype));
  }
  require(is_plain, "a program that is named after its op must have that op's inputs and output");
}

}  // namespace

void validate(const TestCase& test) try {
  check_names(test);
  for (const Input& input : test.inputs) check_input(input);
  const std::vector<OutputType> outputs = output_types(test);
  require(!test.output_dtype || dtypes_of(test).differ(), "its output_dtype is that of its inputs");
  require(test.output_layouts.size() == outputs.size(), "there is not one layout for each output");
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    check_layout(outputs[i].shape, test.output_layouts[i]);
  }
} catch (const std::exception& error) {
  throw std::invalid_argument(error.what());
}

}  // namespace lastbit::accuracy
