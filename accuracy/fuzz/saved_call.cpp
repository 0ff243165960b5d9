// The call of a saved case is either refused, or can be laid out in memory.
#include <fuzzer/FuzzedDataProvider.h>

#include <stdexcept>

#include "calls/test_case.h"

namespace lastbit::accuracy {
namespace {

// Mostly small, since most large numbers are refused alike.
std::int64_t number(FuzzedDataProvider& data) {
  const auto small = data.ConsumeIntegralInRange<std::int64_t>(-2, 6);
  return small == 6 ? data.ConsumeIntegral<std::int64_t>() : small;
}

Shape numbers(FuzzedDataProvider& data) {
  Shape made(data.ConsumeIntegralInRange(0, 3));
  for (std::int64_t& each : made) each = number(data);
  return made;
}

Layout layout_from(FuzzedDataProvider& data) {
  const Shape order = numbers(data);
  return {{order.begin(), order.end()}, numbers(data), number(data)};
}

Input input_from(FuzzedDataProvider& data, const std::string& name) {
  const auto dtype = static_cast<DType>(data.ConsumeIntegralInRange(0, int(DType::float8_e5m2)));
  oracle::Array array{numbers(data), {}, {}, is_complex(dtype)};
  array.real.resize(data.ConsumeIntegralInRange(0, 12));
  for (double& each : array.real) each = static_cast<double>(number(data));
  if (array.is_complex) array.imag = array.real;
  return {name, dtype, array, layout_from(data)};
}

TestCase case_from(FuzzedDataProvider& data) {
  const std::vector<std::string> ops = oracle::ops();
  Node node{ops[data.ConsumeIntegralInRange<std::size_t>(0, ops.size() - 1)], {}, {}};
  const Signature& op = arguments(node.op);
  TestCase test{{data.ConsumeBool() ? node.op : "program", {}}, {}, {layout_from(data)}};
  std::vector<std::string> names = op.inputs;
  if (op.takes("lengths")) names.emplace_back(data.ConsumeBool() ? "lengths" : "offsets");
  for (const std::string& name : names) {
    test.inputs.push_back(input_from(data, name));
    node.arguments[name] = name;
  }
  if (op.takes("dim")) node.attributes["dim"] = numbers(data);
  if (op.takes("axis")) node.attributes["axis"] = number(data);
  test.program.nodes.push_back(node);
  return test;
}

}  // namespace
}  // namespace lastbit::accuracy

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace lastbit::accuracy;
  FuzzedDataProvider data(bytes, size);
  const TestCase test = case_from(data);
  try {
    validate(test);
  } catch (const std::invalid_argument&) {
    return 0;
  }
  for (const Input& input : test.inputs) {
    const Storage stored(input.values, input.dtype, input.layout);
    if (!stored.has_intact_surroundings()) throw std::logic_error("an input left its memory");
  }
  return 0;
}
