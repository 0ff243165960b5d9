#include <cmath>
#include <numbers>

#include "inputs/families/families.h"

namespace lastbit::accuracy {
namespace {

void huge_phases(Context& context, std::span<Complex> row) {
  Random& random = context.random;
  const int greatest = random.one_in(2) ? 40 : context.format.max_exponent - 1;
  for (Complex& z : row) z = {random.normal(), random.sign() * random.magnitude(2, greatest)};
}

void tiny_phases(Context& context, std::span<Complex> row) {
  Random& random = context.random;
  const int least = context.format.min_exponent - context.format.precision + 1;
  const double gap = random.uniform(0, underflow_depth(context.format) + 5);
  for (Complex& z : row)
    z = {-gap + random.normal(), random.uniform(-std::numbers::pi, std::numbers::pi)};
  row[random.below(std::ssize(row))] = {0, random.sign() * random.magnitude(least, -1)};
}

// Where a sine or a cosine all but vanishes, and the reduction must keep the most bits.
void axis_phases(Context& context, std::span<Complex> row) {
  Random& random = context.random;
  // The float64 and float32 values closest to a multiple of pi/2.
  const double closest =
      context.format.precision == 53 ? std::ldexp(6381956970095103, 797) : std::ldexp(16367173, 72);
  for (Complex& z : row) {
    const double multiple =
        std::floor(random.magnitude(0, random.one_in(2) ? 3 : 40)) * (std::numbers::pi / 2);
    const double phase = random.one_in(8) ? closest * random.pick({1, 2, 4}) : multiple;
    z = {random.pick({0, 0, -50}), random.sign() * phase};
  }
}

// Pairs half a turn apart, or roots of unity: the sum is far smaller than its terms.
void cancelling_phases(Context& context, std::span<Complex> row) {
  Random& random = context.random;
  const std::int64_t period = random.one_in(2) ? 2 : 2 + random.below(5);
  const double blur = random.one_in(3) ? 0 : random.magnitude(-context.format.precision, -3);
  Complex first;
  for (std::int64_t i = 0; i < std::ssize(row); ++i) {
    if (i % period == 0)
      first = {random.pick({0, random.normal()}), random.pick({0, random.normal()})};
    const double turn =
        2 * std::numbers::pi * static_cast<double>(i % period) / static_cast<double>(period);
    const double phase = turn + blur * random.normal();
    row[i] = first + Complex(blur * random.normal(), phase);
  }
}

// The sum has a modulus close to 1, so the real part of its logarithm cancels.
void unit_modulus(Context& context, std::span<Complex> row) {
  Random& random = context.random;
  const double spread = random.pick({0.5, 3, 15});
  Complex sum;
  for (Complex& z : row) {
    z = {spread * random.normal(), random.uniform(-std::numbers::pi, std::numbers::pi)};
    sum += std::exp(z);
  }
  for (Complex& z : row) z -= std::log(std::abs(sum));
}

}  // namespace

std::vector<Family> phase_families() {
  return {complex_family("huge_phases", "phases up to the largest value", huge_phases),
          complex_family("tiny_phases", "a dominant element with a phase down to subnormal",
                         tiny_phases),
          complex_family("axis_phases", "phases next to multiples of pi/2", axis_phases),
          complex_family("cancelling_phases", "terms that nearly sum to 0", cancelling_phases),
          complex_family("unit_modulus", "sums whose modulus is nearly 1", unit_modulus)};
}

}  // namespace lastbit::accuracy
