#include "shrinking/cuts.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace lastbit::accuracy {
namespace {

// Every subset of this many dims of one size is tried.
constexpr std::size_t kMostTied = 8;

void erase_along(oracle::Array& array, std::size_t dim, std::int64_t first, std::int64_t end) {
  const std::int64_t stride = contiguous_strides(array.shape)[dim];
  for (std::vector<double>* values : {&array.real, &array.imag}) {
    std::vector<double> kept;
    for (std::int64_t i = 0; i < std::ssize(*values); ++i) {
      const std::int64_t index = i / stride % array.shape[dim];
      if (index < first || index >= end) kept.push_back((*values)[i]);
    }
    *values = std::move(kept);
  }
  array.shape[dim] -= end - first;
}

// Takes elements [first, end) of the data out of the segments that had them.
void shorten_segments(oracle::Array& boundaries, bool are_lengths, double first, double end) {
  const auto moved = [&](double offset) {
    return offset - std::clamp(offset - first, 0.0, end - first);
  };
  double start = 0;
  for (std::size_t i = 0; i < boundaries.real.size(); ++i) {
    if (!are_lengths || i % boundaries.shape.back() == 0) start = 0;
    const double stop = start + boundaries.real[i];
    boundaries.real[i] = moved(stop) - moved(start);
    start = stop;
  }
}

// The least subsets of these dims, which have one size, that stay valid without their last index.
void add_least_subsets(const TestCase& test, const TiedDims& all, std::vector<TiedDims>& found) {
  const std::int64_t size = all.size(test);
  std::vector<unsigned> valid;
  // A set's subsets are all smaller numbers, and so come first.
  for (unsigned set = 1; set < 1U << std::min(all.dims.size(), kMostTied); ++set) {
    if (std::ranges::any_of(valid, [&](unsigned subset) { return (subset & ~set) == 0; })) continue;
    TiedDims some;
    for (unsigned rest = set; rest != 0; rest &= rest - 1) {
      some.dims.push_back(all.dims[std::countr_zero(rest)]);
    }
    if (!is_valid(without(test, some, size - 1, size))) continue;
    valid.push_back(set);
    found.push_back(std::move(some));
  }
}

}  // namespace

std::optional<std::vector<TiedDims>> domain_dims(const TestCase& test) {
  const Node& node = test.program.nodes[0];
  if (!test.program.is_named_op() || !lay_out(test, node).inputs_follow_rows) return {};
  const Shape domain = domain_of(test);
  if (const Input* boundaries = boundaries_of(test, node)) {
    const bool is_one_segment = domain.size() == 1 && boundaries->name == "lengths" &&
                                boundaries->values.real == std::vector{double(domain[0])};
    if (!is_one_segment) return {};
  }
  std::vector<TiedDims> tied(domain.size());
  for (std::size_t input = 0; input < arguments(node.op).inputs.size(); ++input) {
    const Shape& shape = test.inputs[input].values.shape;
    if (!shape.empty() && shape.size() != domain.size()) return {};
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
      if (shape[dim] == domain[dim]) tied[dim].dims.push_back({input, dim});
    }
  }
  return tied;
}

std::vector<TiedDims> dims_that_can_be_cut(const TestCase& test) {
  std::map<std::int64_t, TiedDims, std::greater<>> by_size;
  for (std::size_t input = 0; input < test.inputs.size(); ++input) {
    const Shape& shape = test.inputs[input].values.shape;
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
      if (shape[dim] > 1) by_size[shape[dim]].dims.push_back({input, dim});
    }
  }
  std::vector<TiedDims> found;
  for (const auto& [size, all] : by_size) add_least_subsets(test, all, found);
  return found;
}

TestCase without(TestCase test, const TiedDims& tied, std::int64_t first, std::int64_t end) {
  // By position, whether they are lengths. Several nodes may share them.
  std::map<std::size_t, bool> shortened;
  for (const auto& [input, dim] : tied.dims) {
    for (const Node& node : test.program.nodes) {
      const Input* boundaries = boundaries_of(test, node);
      if (boundaries != nullptr && node.arguments.at("data") == test.inputs[input].name &&
          dim + 1 == boundaries->values.shape.size()) {
        shortened[test.position_of(boundaries->name)] = node.arguments.contains("lengths");
      }
    }
    erase_along(test.inputs[input].values, dim, first, end);
  }
  for (const auto& [input, are_lengths] : shortened) {
    shorten_segments(test.inputs[input].values, are_lengths, double(first), double(end));
  }
  return test;
}

TestCase row_alone(const TestCase& test, const oracle::Solution& layout, std::size_t row) {
  const Node& node = test.program.nodes[0];
  const DTypes dtypes = dtypes_of(test);
  const std::size_t length = layout.rows.length(row);
  std::vector<oracle::Array> arrays;
  for (const oracle::Array& input :
       oracle::spread(problem_of(test, node, dtypes.output).inputs, layout)) {
    const bool is_per_row = arrays.empty() && layout.gradient_shape;
    const std::size_t count = is_per_row ? std::min<std::size_t>(length, 1) : length;
    oracle::Array kept{is_per_row ? Shape{} : Shape{std::int64_t(count)}, {}, {}, input.is_complex};
    for (std::size_t i = 0; i < count; ++i) {
      kept.real.push_back(input.real[layout.rows.index(row, i)]);
      if (input.is_complex) kept.imag.push_back(input.imag[layout.rows.index(row, i)]);
    }
    arrays.push_back(std::move(kept));
  }
  if (boundaries_of(test, node) == nullptr) {
    return named_op(node.op, dtypes, std::move(arrays), {{"dim", Shape{0}}});
  }
  Attributes attributes = node.attributes;
  attributes.erase("axis");
  return named_op(node.op, dtypes, std::move(arrays), attributes,
                  boundaries_input({{1}, {std::int64_t(length)}}));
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

std::optional<TestCase> squeezed(TestCase test, std::int64_t dim) {
  const std::int64_t rank = std::ssize(domain_of(test));
  Attributes& attributes = test.program.nodes[0].attributes;
  if (const auto given = attribute<Shape>(attributes, "dim")) {
    Shape dims;
    for (const std::int64_t each : *given) {
      const std::int64_t own = (each + rank) % rank;
      if (own != dim) dims.push_back(own > dim ? own - 1 : own);
    }
    if (dims.empty() && !given->empty()) return {};
    attributes["dim"] = dims;
  }
  for (Input& input : test.inputs) {
    Shape& shape = input.values.shape;
    if (!shape.empty()) shape.erase(shape.begin() + dim);
  }
  return test;
}

bool is_valid(const TestCase& test) {
  try {
    output_types(test);
    return true;
  } catch (const std::invalid_argument&) {
    return false;
  }
}

}  // namespace lastbit::accuracy
