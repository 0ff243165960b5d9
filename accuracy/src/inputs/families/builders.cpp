#include <array>

#include "inputs/families/families.h"

namespace lastbit::accuracy {
namespace {

// Between them these reach a lane for each row, a row over all lanes, and rows cut into pieces.
constexpr std::array<Grid, 8> kGrids = {{{300, 2},
                                         {200, 3, true},
                                         {70, 8},
                                         {33, 37},
                                         {35, 40, true},
                                         {5, 300},
                                         {17, 101, true},
                                         {1, 2200}}};
constexpr std::int64_t kNightlyRounds = 40;

template <class Value, class Pattern>
Case fill_rows(Context& context, Grid grid, const Pattern& pattern) {
  constexpr bool kIsComplex = std::is_same_v<Value, Complex>;
  oracle::Array array{{grid.rows, grid.length}, {}, {}, kIsComplex};
  if (grid.transposed) std::swap(array.shape[0], array.shape[1]);
  array.real.resize(grid.rows * grid.length);
  array.imag.resize(kIsComplex ? array.real.size() : 0);

  std::vector<Value> values(grid.length);
  for (std::int64_t row = 0; row < grid.rows; ++row) {
    pattern(context, values);
    for (std::int64_t i = 0; i < grid.length; ++i) {
      const std::int64_t index = grid.transposed ? i * grid.rows + row : row * grid.length + i;
      array.real[index] = std::real(values[i]);
      if (kIsComplex) array.imag[index] = std::imag(values[i]);
    }
  }
  return {{std::move(array)}, {grid.transposed ? 0 : -1}};
}

Family edge_cases(std::vector<EdgeCase> cases, bool is_complex) {
  const std::int64_t count = std::ssize(cases);
  const auto make = [cases = std::move(cases), is_complex](Context& context) {
    const EdgeCase& edge = cases[context.index];
    Case made{{}, {0}, false, edge.label};
    for (const std::vector<Complex>& values : edge.inputs) {
      oracle::Array array{{std::ssize(values)}, {}, {}, is_complex};
      for (const Complex value : values) {
        array.real.push_back(value.real());
        if (is_complex) array.imag.push_back(value.imag());
      }
      made.inputs.push_back(std::move(array));
    }
    return made;
  };
  return {.name = "edge_cases",
          .description = "the named cases of the special-value table",
          .quick_cases = count,
          .nightly_cases = count,
          .make = make,
          .for_real = !is_complex,
          .for_complex = is_complex,
          .survey_step = 1};
}

}  // namespace

Case real_rows(Context& context, Grid grid, const RealPattern& pattern) {
  return fill_rows<double>(context, grid, pattern);
}

Case complex_rows(Context& context, Grid grid, const ComplexPattern& pattern) {
  return fill_rows<Complex>(context, grid, pattern);
}

Family real_family(std::string name, std::string description, RealPattern pattern) {
  return {std::move(name), std::move(description), kGrids.size(), kGrids.size() * kNightlyRounds,
          [pattern = std::move(pattern)](Context& context) {
            return real_rows(context, kGrids[context.index % kGrids.size()], pattern);
          }};
}

Family complex_family(std::string name, std::string description, ComplexPattern pattern) {
  Family family = real_family(std::move(name), std::move(description), {});
  family.make = [pattern = std::move(pattern)](Context& context) {
    return complex_rows(context, kGrids[context.index % kGrids.size()], pattern);
  };
  family.for_real = false;
  return family;
}

Family real_edge_cases(std::vector<EdgeCase> cases) { return edge_cases(std::move(cases), false); }
Family complex_edge_cases(std::vector<EdgeCase> cases) {
  return edge_cases(std::move(cases), true);
}

Shape forward_shape(const std::string& op, const Case& made) {
  Attributes attributes = made.attributes;
  attributes["dim"] = made.dim;
  const Shape& domain = made.inputs[0].shape;
  return output_types(blank_case(op, DType::float64, domain, attributes, made.boundaries))[0].shape;
}

std::vector<Family> picked(const std::vector<Family>& list,
                           std::initializer_list<std::string_view> names) {
  std::vector<Family> kept;
  for (const std::string_view wanted : names) {
    kept.push_back(choose("family", wanted, list, [](const Family& each) { return each.name; }));
  }
  return kept;
}

std::vector<Family> joined(std::initializer_list<std::vector<Family>> lists) {
  std::vector<Family> all;
  for (const std::vector<Family>& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

}  // namespace lastbit::accuracy
