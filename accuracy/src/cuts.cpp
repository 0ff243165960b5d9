#include "cuts.h"

#include <algorithm>
#include <numeric>

#include "accuracy/options.h"
#include "accuracy/suite.h"

namespace lastbit::accuracy {

Shape domain_of(const Scenario& scenario) { return domain_of(scenario.op, scenario.inputs); }

bool has_segments(const Scenario& scenario) { return arguments(scenario.op).takes("reduce"); }

bool can_cut(const Scenario& scenario) {
  const Shape shape = domain_of(scenario);
  if (has_segments(scenario)) {
    const oracle::Segments segments = segments_of(scenario.options.segments);
    return shape.size() == 1 && segments.are_lengths && segments.values == shape;
  }
  return std::ranges::all_of(scenario.inputs, [&](const oracle::Array& input) {
    return input.shape.empty() || input.shape.size() == shape.size();
  });
}

Scenario row_alone(const Scenario& scenario, const oracle::Solution& layout, std::size_t row) {
  const std::size_t length = layout.rows.length(row);
  Scenario alone{scenario.op, scenario.dtype, {}, scenario.options};
  for (const oracle::Array& input : oracle::spread(scenario.inputs, layout)) {
    const bool is_per_row = alone.inputs.empty() && layout.gradient_shape;
    const std::size_t count = is_per_row ? std::min<std::size_t>(length, 1) : length;
    oracle::Array kept{is_per_row ? Shape{} : Shape{std::int64_t(count)}, {}, {}, input.is_complex};
    for (std::size_t i = 0; i < count; ++i) {
      kept.real.push_back(input.real[layout.rows.index(row, i)]);
      if (input.is_complex) kept.imag.push_back(input.imag[layout.rows.index(row, i)]);
    }
    alone.inputs.push_back(std::move(kept));
  }
  if (!has_segments(scenario)) {
    alone.options = {.dim = {0}};
    return alone;
  }
  alone.options.segments = {.initial = scenario.options.segments.initial};
  set_segments(alone.options.segments, {{1}, {std::int64_t(length)}}, DType::int64);
  return alone;
}

std::optional<std::size_t> row_at(const oracle::Solution& layout, const Shape& index) {
  if (index.size() != layout.shape.size()) return {};
  const Shape strides = contiguous_strides(layout.shape);
  const std::size_t flat = std::inner_product(index.begin(), index.end(), strides.begin(), 0L);
  if (layout.reduces) return flat < layout.rows.count() ? std::optional(flat) : std::nullopt;
  for (std::size_t row = 0; row < layout.rows.count(); ++row) {
    for (std::size_t i = 0; i < layout.rows.length(row); ++i) {
      if (layout.rows.index(row, i) == flat) return row;
    }
  }
  return {};
}

Scenario without(Scenario scenario, std::size_t dim, std::int64_t first, std::int64_t end) {
  const std::int64_t size = domain_of(scenario)[dim];
  if (has_segments(scenario)) {
    set_segments(scenario.options.segments, {{1}, {size - (end - first)}}, DType::int64);
  }
  for (oracle::Array& input : scenario.inputs) {
    if (input.shape.empty() || input.shape[dim] != size) continue;
    const std::int64_t stride = contiguous_strides(input.shape)[dim];
    for (std::vector<double>* values : {&input.real, &input.imag}) {
      std::vector<double> kept;
      for (std::int64_t i = 0; i < std::ssize(*values); ++i) {
        const std::int64_t index = i / stride % size;
        if (index < first || index >= end) kept.push_back((*values)[i]);
      }
      *values = std::move(kept);
    }
    input.shape[dim] -= end - first;
  }
  return scenario;
}

std::optional<Scenario> squeezed(Scenario scenario, std::int64_t dim) {
  const std::int64_t rank = std::ssize(domain_of(scenario));
  Shape dims;
  for (const std::int64_t given : scenario.options.dim) {
    const std::int64_t own = (given + rank) % rank;
    if (own != dim) dims.push_back(own > dim ? own - 1 : own);
  }
  if (dims.empty() && !scenario.options.dim.empty()) return {};
  scenario.options.dim = dims;
  for (oracle::Array& input : scenario.inputs) {
    if (!input.shape.empty()) input.shape.erase(input.shape.begin() + dim);
  }
  return scenario;
}

bool is_valid(const Scenario& scenario) {
  try {
    checked_output_shape(scenario);
    return true;
  } catch (const std::invalid_argument&) {
    return false;
  }
}

}  // namespace lastbit::accuracy
