// What is hard for sums, products, variances and extrema.
#include <algorithm>
#include <cmath>

#include "inputs/families/families.h"

namespace lastbit::accuracy {
namespace {

void shuffle(std::span<double> row, Random& random) {
  for (std::int64_t i = 1; i < std::ssize(row); ++i) std::swap(row[i], row[random.below(i + 1)]);
}

void cancelling(Context& context, std::span<double> row) {
  Random& random = context.random;
  const int octaves = random.one_in(2) ? 3 : std::min(context.format.max_exponent - 2, 70);
  for (std::size_t i = 0; i < row.size(); ++i) {
    const bool undoes = i % 2 == 1 && !random.one_in(20);
    row[i] = undoes ? -row[i - 1] : random.sign() * random.magnitude(-octaves, octaves);
  }
  shuffle(row, random);
}

// Partial sums and squares overflow, although the result may not.
void near_overflow(Context& context, std::span<double> row) {
  Random& random = context.random;
  const double top = largest(context.format);
  const double size = random.pick({top, top, std::sqrt(top)});
  const double sign = random.pick({1, -1, 0, 0});
  for (double& x : row) x = (sign == 0 ? random.sign() : sign) * size * random.uniform(0.5, 1);
}

void near_underflow(Context& context, std::span<double> row) {
  Random& random = context.random;
  const double tiny = least_subnormal(context.format);
  const double size = random.pick({4 * tiny, least_normal(context.format), 16 * std::sqrt(tiny)});
  for (double& x : row) x = size * random.normal();
}

// The product stays in range however long the row is, and every rounding counts.
void near_one(Context& context, std::span<double> row) {
  const double spread = 1 / std::sqrt(static_cast<double>(row.size()));
  for (double& x : row) x = std::exp(spread * context.random.normal());
}

// The product is near 1, or subnormal, but partial products leave the format.
void balanced_factors(Context& context, std::span<double> row) {
  Random& random = context.random;
  const int octaves = context.format.max_exponent - 2;
  for (std::size_t i = 0; i < row.size(); ++i) {
    row[i] = i % 2 == 1 ? 1 / row[i - 1] : random.sign() * random.magnitude(-octaves, octaves);
  }
  if (row.size() % 2 == 1) row.back() = random.pick({1.5, least_normal(context.format) / 3, 0});
  random.one_in(2) ? shuffle(row, random) : void(std::ranges::sort(row));
}

void ties(Context& context, std::span<double> row) {
  const double top = context.random.pick({1, 4, kInfinity});
  for (double& x : row) x = context.random.pick({top, top, -top, 1, 1, 0.5, -0.0});
}

// Sums of ones stall at 256 in bfloat16 and at 2048 in float16.
Case long_run(Context& context) {
  const double value = context.index % 2 == 0 ? 1 : 0.1;
  return real_rows(context, {1, context.index < 2 ? 5'000 : 300'000},
                   [=](Context&, std::span<double> row) { std::ranges::fill(row, value); });
}

std::vector<EdgeCase> edge_cases() {
  return {{"empty", {{}}},
          {"one element", {{1.5}}},
          {"a tie", {{4, 4, 1}}},
          {"a small term is lost", {{3e4, 1e-3, -3e4}}},
          {"a zero", {{2, 0, 3}}},
          {"two zeros", {{0, 2, -0.0}}},
          {"+inf", {{kInfinity, 2}}},
          {"both infinities", {{kInfinity, -kInfinity}}},
          {"zero and inf", {{0, kInfinity}}},
          {"NaN", {{1, kNaN, 2}}}};
}

}  // namespace

std::vector<Family> total_families(double neutral) {
  return joined(
      {{real_edge_cases(edge_cases())},
       picked(magnitude_families(), {"every_binade", "normal_0.01"}),
       picked(logit_families(), {"large_offset", "equal_elements"}),
       {real_family("cancelling", "most elements have their negative in the row", cancelling),
        real_family("near_overflow", "sums or squares that overflow on the way", near_overflow),
        real_family("near_underflow", "values or squares that are subnormal", near_underflow),
        real_family("near_one", "positive values whose product stays near 1", near_one),
        real_family("balanced_factors", "huge and tiny values whose product is in range",
                    balanced_factors),
        real_family("ties", "a few values, each many times", ties),
        {"long_run", "5,000 equal values, and nightly 300,000", 2, 4, long_run}},
       picked(special_value_families(), {"special_tuples", "scattered_specials"}),
       picked(layout_families(),
              {"tails", "long_rows", "tall_and_wide", "strided", "empty", "unit_dims"}),
       {long_batch(neutral)}});
}

}  // namespace lastbit::accuracy
