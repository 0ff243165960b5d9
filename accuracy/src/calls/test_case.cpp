#include "calls/test_case.h"

#include <algorithm>

#include "core/text.h"
#include "metric/format.h"

namespace lastbit::accuracy {
namespace {

// An op checks the values of its integer inputs, but only the shapes of the others.
Tensor stand_in(const Input& input) {
  Tensor tensor = Tensor::empty(input.values.shape, input.dtype);
  for (std::int64_t i = 0; is_integral(input.dtype) && i < tensor.numel(); ++i) {
    write_element(input.values.real[i], tensor.data() + i * item_size(input.dtype), input.dtype);
  }
  return tensor;
}

TestCase of_inputs(const std::string& op, std::vector<Input> inputs, Attributes attributes) {
  Node node{op, {}, std::move(attributes)};
  for (const Input& input : inputs) node.arguments[input.name] = input.name;
  return {{op, {std::move(node)}}, std::move(inputs), {Layout{}}};
}

oracle::Problem problem_with(const TestCase& test, const Node& node, bool has_values) {
  oracle::Problem problem{node.op, {}, oracle::kFloat64, node.attributes};
  for (const std::string& argument : arguments(node.op).inputs) {
    const oracle::Array& array = test.input(node.arguments.at(argument)).values;
    problem.inputs.push_back(has_values ? array : oracle::Array{array.shape, {}});
  }
  if (const Input* boundaries = boundaries_of(test, node)) {
    const auto& [shape, values, imag, is_complex] = boundaries->values;
    problem.segments = {shape, {values.begin(), values.end()}, node.arguments.contains("lengths")};
  }
  return problem;
}

}  // namespace

std::size_t TestCase::position_of(std::string_view name) const {
  return &choose("input", name, inputs, std::mem_fn(&Input::name)) - inputs.data();
}

TestCase named_op(const std::string& op, DTypes dtypes, std::vector<oracle::Array> arrays,
                  const Attributes& attributes, std::optional<Input> boundaries) {
  const Signature& own = arguments(op);
  std::vector<Input> inputs;
  inputs.reserve(arrays.size() + 1);
  for (oracle::Array& array : arrays) {
    inputs.push_back({own.inputs.at(inputs.size()), dtypes.input, std::move(array)});
  }
  if (boundaries) inputs.push_back(std::move(*boundaries));
  Attributes taken = attributes_of(own);
  for (const auto& [name, value] : attributes) {
    if (own.takes(name)) taken[name] = value;
  }
  return with_output(of_inputs(op, std::move(inputs), std::move(taken)), dtypes);
}

TestCase named_op(const Call& call, Values wanted) {
  output_type(call);
  const Signature& op = arguments(call.op);
  const NamedTensors tensors = tensors_of(op, call);
  std::vector<Input> inputs;
  for (const std::vector<std::string>* names : {&op.inputs, &op.options}) {
    for (const std::string& name : *names) {
      if (!tensors.contains(name)) continue;
      const Tensor& tensor = tensors.at(name);
      const bool is_read = wanted == Values::all || is_integral(tensor.dtype());
      inputs.push_back(
          {name, tensor.dtype(), is_read ? read_array(tensor) : oracle::Array{tensor.shape(), {}}});
    }
  }
  return of_inputs(call.op, std::move(inputs), attributes_of(op, call.options));
}

TestCase blank_case(const std::string& op, DTypes dtypes, const Shape& domain,
                    const Attributes& attributes, std::optional<Input> boundaries) {
  const std::vector arrays(arguments(op).inputs.size(),
                           oracle::Array{domain, {}, {}, is_complex(dtypes.input)});
  TestCase test = named_op(op, dtypes, arrays, attributes, std::move(boundaries));
  const std::optional<Shape> gradient = lay_out(test, test.program.nodes[0]).gradient_shape;
  if (gradient) test.inputs[0].values.shape = *gradient;
  return test;
}

TestCase with_output(TestCase test, DTypes dtypes) {
  if (dtypes.differ()) test.output_dtype = dtypes.output;
  return test;
}

DTypes dtypes_of(const TestCase& test) {
  if (test.output_dtype) return {test.inputs.at(0).dtype, *test.output_dtype};
  return output_types(test)[0].dtype;
}

Input boundaries_input(const oracle::Segments& segments, DType dtype) {
  return {segments.are_lengths ? "lengths" : "offsets",
          dtype,
          {segments.shape, {segments.values.begin(), segments.values.end()}}};
}

const Input* boundaries_of(const TestCase& test, const Node& node) {
  for (const char* argument : {"lengths", "offsets"}) {
    if (node.arguments.contains(argument)) return &test.input(node.arguments.at(argument));
  }
  return nullptr;
}

Call call_of(const Node& node, const std::function<Tensor(const std::string&)>& tensor_named) {
  NamedTensors tensors;
  for (const auto& [argument, name] : node.arguments) tensors.emplace(argument, tensor_named(name));
  return call_of(arguments(node.op), tensors, node.attributes);
}

std::vector<OutputType> output_types(const TestCase& test) {
  std::vector<OutputType> types;
  types.reserve(test.program.nodes.size());
  for (const Node& node : test.program.nodes) {
    types.push_back(output_type(
        call_of(node, [&](const std::string& name) { return stand_in(test.input(name)); })));
    if (test.output_dtype) types.back().dtype = *test.output_dtype;
  }
  return types;
}

oracle::Problem problem_of(const TestCase& test, const Node& node, DType output) {
  oracle::Problem problem = problem_with(test, node, true);
  problem.format = format_of(output);
  problem.only = test.sample;
  if (const auto initial = problem.get<double>("initial")) {
    const Signature& op = arguments(node.op);
    const DType data = test.input(node.arguments.at(op.inputs[op.primary()])).dtype;
    problem.attributes["initial"] = round_to(*initial, format_of(data));
  }
  return problem;
}

oracle::Solution lay_out(const TestCase& test, const Node& node) {
  return oracle::lay_out(problem_with(test, node, false));
}

Shape domain_of(const TestCase& test) {
  const std::vector<oracle::Array> shapes = problem_with(test, test.program.nodes[0], false).inputs;
  const std::size_t primary = arguments(test.program.name).primary();
  return primary > 0 ? shapes[primary].shape : oracle::joint_shape(shapes);
}

}  // namespace lastbit::accuracy
