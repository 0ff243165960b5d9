#include <cmath>

#include "inputs/families/families.h"

namespace lastbit::accuracy {
namespace {

constexpr std::int64_t kLongestTuple = 3;

// Phases in every quadrant, on the real axis, infinite and NaN; with each class of real part.
std::vector<Complex> complex_special_values() {
  std::vector<Complex> values;
  for (const double real : {-kInfinity, 0.0, 1.2, kInfinity, kNaN}) {
    for (const double phase : {0.0, 1.0, 3.0, -1.0, 4.0, kInfinity, -kInfinity, kNaN}) {
      values.emplace_back(real, phase);
    }
  }
  return values;
}

// Returns the grid of all tuples of the case's length, and the pattern that counts through them.
template <class Value>
auto all_tuples(const Context& context, std::vector<Value> values) {
  const std::int64_t length = context.index + 1;
  const Grid grid{std::llround(std::pow(values.size(), length)), length};
  const auto pattern = [values, number = std::size_t{0}](Context&, std::span<Value> row) mutable {
    std::size_t digits = number++;
    for (Value& x : row) {
      x = values[digits % values.size()];
      digits /= values.size();
    }
  };
  return std::pair{grid, pattern};
}

Case special_tuples(Context& context) {
  if (context.is_complex) {
    const auto [grid, pattern] = all_tuples(context, complex_special_values());
    return complex_rows(context, grid, pattern);
  }
  const auto [grid, pattern] = all_tuples(context, special_values(context.format));
  return real_rows(context, grid, pattern);
}

// In long rows, special values meet only when partial sums are merged.
void scattered_specials(Context& context, std::span<double> row) {
  normal_pattern(context, row);
  for (std::int64_t left = 1 + context.random.below(3); left > 0; --left) {
    row[context.random.below(std::ssize(row))] =
        context.random.pick(special_values(context.format));
  }
}

void scattered_infinities(Context& context, std::span<Complex> row) {
  Random& random = context.random;
  for (Complex& z : row) z = {random.normal(), random.normal()};
  const double shared = random.sign() * random.magnitude(-2, context.format.max_exponent - 1);
  for (std::int64_t left = 1 + random.below(3); left > 0; --left) {
    const Complex infinite(kInfinity, random.pick({shared, shared, 0, random.uniform(-4, 4)}));
    Complex& place = row[random.below(std::ssize(row))];
    place = random.one_in(6) ? random.pick(complex_special_values()) : infinite;
  }
}

}  // namespace

std::vector<double> special_values(const Format& format) {
  const double top = largest(format);
  const double tiny = least_subnormal(format);
  return {kNaN, kInfinity, -kInfinity, 0.0,  -0.0,  1,
          -1,   top,       -top,       tiny, -tiny, least_normal(format)};
}

std::vector<Family> special_value_families() {
  return {{"special_tuples", "all tuples of up to three special values", kLongestTuple,
           kLongestTuple, special_tuples},
          real_family("scattered_specials", "a few special values among ordinary ones",
                      scattered_specials),
          complex_family("scattered_infinities", "a few real parts of +inf, with various phases",
                         scattered_infinities)};
}

}  // namespace lastbit::accuracy
