#include <algorithm>
#include <cmath>

#include "inputs/families/families.h"

namespace lastbit::accuracy {
namespace {

// A row for each sign and exponent, subnormal ones included. Its other elements are in the same
// binade, or are 0 (which makes the result as small as the element), or are anywhere.
Case every_binade(Context& context) {
  const Format& format = context.format;
  const int least = format.min_exponent - format.precision + 1;
  const int binades = format.max_exponent - least + 1;
  int row_number = 0;
  return real_rows(context, {2L * binades, 2}, [&](Context&, std::span<double> row) {
    Random& random = context.random;
    const int exponent = least + row_number / 2;
    const double sign = row_number++ % 2 == 0 ? 1 : -1;
    const auto draw = [&](int low, int high) {
      // Truncated, since rounding could carry into the next binade.
      const int binade = low + static_cast<int>(random.below(high - low + 1));
      const int bits = std::min(format.precision - 1, binade - least);
      return std::ldexp(std::floor(random.magnitude(bits, bits)), binade - bits);
    };
    row[0] = sign * draw(exponent, exponent);
    row[1] = context.index % 3 == 0   ? sign * draw(exponent, exponent)
             : context.index % 3 == 1 ? 0
                                      : random.sign() * draw(least, format.max_exponent);
    if (random.one_in(2)) std::swap(row[0], row[1]);
  });
}

Family normal_logits(double spread) {
  return real_family(text("normal_", spread),
                     text("normal values with standard deviation ", spread),
                     [spread](Context& context, std::span<double> row) {
                       for (double& x : row) x = spread * context.random.normal();
                     });
}

void overflow_threshold(Context& context, std::span<double> row) {
  Random& random = context.random;
  const double top = largest(context.format);
  const double centre = random.pick({std::log(top), std::log(top), -std::log(top), top, -top});
  const double width = random.pick({4 * ulp(centre, context.format), 1, 8});
  for (double& x : row) {
    x = std::clamp(centre + width * random.uniform(-1, 1), -top, top);
    if (std::fabs(centre) == top && random.one_in(3)) x = -x;
  }
}

// Terms that are subnormal beside one of 1, and whose sum need not be.
void underflow_threshold(Context& context, std::span<double> row) {
  Random& random = context.random;
  const double shallow = -std::log(least_normal(context.format));
  const double centre = random.uniform(shallow - 2, underflow_depth(context.format) + 8);
  const double width = random.pick({0, 1, 4});
  for (double& x : row) x = -centre + width * random.uniform(-1, 1);
  if (!random.one_in(4)) row[random.below(std::ssize(row))] = 0;
}

}  // namespace

double underflow_depth(const Format& format) { return -std::log(least_subnormal(format)); }

void normal_pattern(Context& context, std::span<double> row) {
  for (double& x : row) x = 3 * context.random.normal();
}

std::vector<Family> magnitude_families() {
  return {
      {"every_binade", "both signs of every exponent, subnormals included", 3, 60, every_binade},
      normal_logits(0.01),
      normal_logits(1),
      normal_logits(10),
      normal_logits(100),
      real_family("overflow_threshold", "where exp overflows, and the largest values",
                  overflow_threshold),
      real_family("underflow_threshold", "where exp turns subnormal and then vanishes",
                  underflow_threshold)};
}

}  // namespace lastbit::accuracy
