#include <algorithm>
#include <array>

#include "inputs/families/families.h"

namespace lastbit::accuracy {
namespace {

// Four times the widest vector code, and past the length at which the engines change strategy.
constexpr std::int64_t kLongestTail = 130;

// Each length, first as that of the rows and then as their number.
Case tails(Context& context) {
  const std::int64_t size = context.index % kLongestTail + 1;
  const std::int64_t round = context.index / kLongestTail;
  const Grid grid = round == 0   ? Grid{1, size}
                    : round == 1 ? Grid{size, 2, true}
                                 : Grid{1 + context.random.below(40), size, round % 2 == 1};
  return real_rows(context, grid, normal_pattern);
}

// Longer than a float16 sum can count, and than one unit of a thread's work.
Case long_rows(Context& context) {
  const std::array<RealPattern, 3> patterns = {log_probability_pattern, rising_pattern,
                                               normal_pattern};
  const std::array<Grid, 5> grids = {
      {{1, 70'001}, {1, 1'000'000}, {1, 1'000'000}, {3, 100'003, true}, {40, 2'500, true}}};
  return real_rows(context, grids[context.index % grids.size()],
                   patterns[context.index % patterns.size()]);
}

// A sum of ones passes the largest float16 here.
Case long_flat_row(Context& context) {
  return real_rows(context, {1, 70'000},
                   [](Context&, std::span<double> row) { std::ranges::fill(row, 0); });
}

// Sizes at which the engines start to share a row, or a column, among several threads or blocks.
Case tall_and_wide(Context& context) {
  const std::array<Grid, 4> grids = {{{33, 200, true}, {300, 5, true}, {1, 9'000}, {2, 5'000}}};
  return real_rows(context, grids[context.index % grids.size()],
                   context.index / grids.size() % 2 == 0 ? normal_pattern : rising_pattern);
}

Case normal_tensor(Context& context, const Shape& shape, std::int64_t dim) {
  oracle::Array array{shape, std::vector<double>(oracle::element_count(shape))};
  normal_pattern(context, array.real);
  return {{std::move(array)}, {dim}};
}

Case strided(Context& context) {
  Random& random = context.random;
  Shape shape(1 + random.below(4));
  for (std::int64_t& size : shape) size = 1 + random.below(4);
  shape[random.below(std::ssize(shape))] = 1 + random.below(shape.size() > 2 ? 40 : 140);
  const std::int64_t rank = std::ssize(shape);
  Case made = normal_tensor(context, shape, random.below(2 * rank) - rank);
  made.is_strided = true;
  return made;
}

// Every dim of each shape, and both of the dims that a 0-d tensor accepts.
std::vector<std::pair<Shape, std::int64_t>> empty_calls() {
  std::vector<std::pair<Shape, std::int64_t>> calls = {{{}, 0}, {{}, -1}};
  for (const Shape& shape :
       {Shape{0}, {3, 0}, {0, 3}, {40, 0}, {4, 0, 0}, {2, 0, 3}, {1}, {1, 1}}) {
    for (std::int64_t dim = 0; dim < std::ssize(shape); ++dim) calls.emplace_back(shape, dim);
  }
  return calls;
}

Case empty(Context& context) {
  const auto [shape, dim] = empty_calls()[context.index];
  return normal_tensor(context, shape, dim);
}

}  // namespace

Shape broadcast_source(Shape shape, Random& random) {
  for (std::int64_t& size : shape) size = random.one_in(3) ? 1 : size;
  if (!shape.empty() && random.one_in(3))
    shape.erase(shape.begin(), shape.begin() + 1 + random.below(std::ssize(shape)));
  return shape;
}

void vary_dims(Context& context, Case& made) {
  if (!made.label.empty() || made.has_fixed_rows) return;
  made.attributes["keepdim"] = context.random.one_in(2);
  if (!made.is_strided) return;
  const std::int64_t rank = std::ssize(made.inputs[0].shape);
  const std::int64_t taken = (made.dim[0] + rank) % rank;
  for (std::int64_t dim = 0; dim < rank; ++dim) {
    if (dim != taken && context.random.one_in(3)) made.dim.push_back(dim);
  }
}

std::vector<Family> layout_families() {
  const std::int64_t empties = std::ssize(empty_calls());
  return {
      {.name = "tails",
       .description = "every length and row count up to 130",
       .quick_cases = 2 * kLongestTail,
       .nightly_cases = 6 * kLongestTail,
       .make = tails,
       .survey_step = 53},
      {.name = "long_rows",
       .description = "rows of 70,001 elements, and nightly of a million",
       .quick_cases = 1,
       .nightly_cases = 8,
       .make = long_rows,
       .survey_step = 0},
      {.name = "long_flat_row",
       .description = "70,000 zeros",
       .quick_cases = 1,
       .nightly_cases = 1,
       .make = long_flat_row,
       .for_complex = false,
       .survey_step = 0},
      {.name = "tall_and_wide",
       .description = "shapes whose rows are split among threads",
       .quick_cases = 4,
       .nightly_cases = 40,
       .make = tall_and_wide,
       .survey_step = 0},
      {"strided", "permuted, reversed, gapped and unaligned inputs and outputs", 40, 1000, strided},
      {"empty", "zero sizes, single elements and 0-d tensors", empties, empties, empty},
      unit_dims()};
}

}  // namespace lastbit::accuracy
