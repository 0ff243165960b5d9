#include "accuracy/scenario.h"

#include <array>
#include <numeric>

#include "accuracy/options.h"
#include "accuracy/suite.h"
#include "core/text.h"

namespace lastbit::accuracy {
namespace {

Layout random_layout(std::size_t rank, Random& random) {
  constexpr std::array<std::int64_t, 6> kSteps = {1, 1, 1, 2, -1, -3};
  Layout layout{std::vector<std::size_t>(rank), {}, random.below(8)};
  std::iota(layout.order.begin(), layout.order.end(), 0);
  for (std::size_t dim = 0; dim < rank; ++dim) {
    std::swap(layout.order[dim], layout.order[random.below(static_cast<std::int64_t>(dim) + 1)]);
    layout.steps.push_back(random.pick(kSteps));
  }
  return layout;
}

}  // namespace

Scenario make_scenario(const std::string& op, DType dtype, std::string_view family,
                       std::uint64_t seed, std::int64_t index) {
  const Family& chosen = family_named(op, dtype, family);
  const std::int64_t cases = case_count(op, chosen, Profile::nightly);
  if (index < 0 || index >= cases) {
    throw std::out_of_range(text("family ", family, " has cases 0 to ", cases - 1));
  }

  Case made = make_case(op, dtype, chosen, seed, index);
  Scenario scenario{op, dtype, std::move(made.inputs), made.options, {}, made.label};
  if (!made.sample.empty() && checked_output_shape(scenario) == domain_of(op, scenario.inputs)) {
    scenario.sample = std::move(made.sample);
  }
  if (!made.is_strided) return scenario;
  Random random(seed, text("layout/", index));
  const Layout output = random_layout(checked_output_shape(scenario).size(), random);
  for (const oracle::Array& input : scenario.inputs) {
    scenario.layouts.push_back(random_layout(input.shape.size(), random));
  }
  scenario.layouts.push_back(output);
  return scenario;
}

oracle::Problem problem_of(const std::string& op, DType dtype, std::vector<oracle::Array> inputs,
                           const Options& options, std::vector<std::size_t> only) {
  oracle::Problem problem{op,
                          std::move(inputs),
                          format_of(dtype),
                          options.dim,
                          options.keepdim,
                          std::string(name(options.reduction)),
                          std::move(only),
                          options.beta,
                          options.correction};
  if (!arguments(op).takes("reduce")) return problem;
  problem.reduce = name(options.reduce);
  problem.segments = segments_of(options.segments);
  if (const auto& initial = options.segments.initial) {
    problem.initial = round_to(*initial, problem.format);
  }
  return problem;
}

Shape checked_output_shape(const Scenario& scenario) {
  Call call{scenario.op, {}, scenario.options};
  for (const oracle::Array& input : scenario.inputs) {
    call.inputs.push_back(Tensor::empty(input.shape, scenario.dtype));
  }
  return checked_output_shape(call);
}

Shape domain_of(const std::string& op, const std::vector<oracle::Array>& inputs) {
  const std::size_t primary = arguments(op).primary();
  return primary > 0 ? inputs[primary].shape : oracle::joint_shape(inputs);
}

oracle::Solution lay_out(const std::string& op, const Shape& shape, const Options& options) {
  return oracle::lay_out(problem_of(op, DType::float64, {{shape, {}}}, options));
}

}  // namespace lastbit::accuracy
