#include <algorithm>
#include <cmath>
#include <numeric>

#include "accuracy/scenario.h"
#include "accuracy/suite.h"
#include "core/text.h"
#include "json.h"

namespace lastbit::accuracy {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Layout, order, steps, offset)

namespace {

// With gaps and empty dims counted in. Far above any case that lastbit makes.
constexpr double kMostElements = 1 << 24;

void require(bool holds, std::string_view what) {
  if (!holds) throw std::invalid_argument(std::string(what));
}

std::vector<std::string> hex_list(const std::vector<double>& values) {
  std::vector<std::string> list(values.size());
  std::transform(values.begin(), values.end(), list.begin(), hex);
  return list;
}

std::vector<double> read_values(const nlohmann::json& list, std::size_t count, DType dtype) {
  require(list.size() == count, text("an input has ", list.size(), " values, not ", count));
  std::vector<double> values;
  for (const std::string& number : list.get<std::vector<std::string>>()) {
    const std::optional<double> value = parse_number(number);
    if (!value || !(std::isnan(*value) || round_to(*value, format_of(dtype)) == *value)) {
      throw std::invalid_argument(text("'", number, "' is not a value of ", name(dtype)));
    }
    values.push_back(*value);
  }
  return values;
}

void check_size(const Shape& shape, const Layout& layout) {
  auto elements = static_cast<double>(layout.offset);
  double product = 1;
  for (const std::int64_t size : shape) {
    require(size >= 0, "a shape has a negative size");
    product *= std::max(static_cast<double>(size), 1.0);
  }
  for (const std::int64_t step : layout.steps) product *= std::fabs(static_cast<double>(step));
  require(elements + product <= kMostElements, "an array takes more than 2^24 elements");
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
  check_size(shape, layout);
}

Scenario read_scenario(const nlohmann::json& json) {
  Scenario scenario{json.at("op"),
                    parse_dtype(json.at("dtype").get<std::string>()),
                    {},
                    json.at("options"),
                    json.at("layouts")};
  require(!is_integral(scenario.dtype), "the dtype is not a floating-point one");
  for (const nlohmann::json& input : json.at("inputs")) {
    oracle::Array array{input.at("shape"), {}, {}, is_complex(scenario.dtype)};
    check_size(array.shape, {});
    const std::size_t count = oracle::element_count(array.shape);
    array.real = read_values(input.at("real"), count, scenario.dtype);
    if (array.is_complex) array.imag = read_values(input.at("imag"), count, scenario.dtype);
    scenario.inputs.push_back(std::move(array));
  }
  const Shape output = checked_output_shape(scenario);
  const std::size_t inputs = scenario.inputs.size();
  require(scenario.layouts.empty() || scenario.layouts.size() == inputs + 1,
          "there is not one layout for each input and the output");
  for (std::size_t i = 0; i <= inputs; ++i) {
    check_layout(i < inputs ? scenario.inputs[i].shape : output, scenario.layout(i));
  }
  return scenario;
}

}  // namespace

std::string to_json(const Scenario& scenario) {
  nlohmann::json json = {{"op", scenario.op},
                         {"dtype", name(scenario.dtype)},
                         {"options", scenario.options},
                         {"layouts", scenario.layouts}};
  for (const oracle::Array& input : scenario.inputs) {
    nlohmann::json array = {{"shape", input.shape}, {"real", hex_list(input.real)}};
    if (input.is_complex) array["imag"] = hex_list(input.imag);
    json["inputs"].push_back(array);
  }
  return dump(json);
}

Scenario scenario_from_json(const std::string& json) {
  try {
    return read_scenario(nlohmann::json::parse(json));
  } catch (const std::exception& error) {
    throw std::invalid_argument(error.what());
  }
}

}  // namespace lastbit::accuracy
