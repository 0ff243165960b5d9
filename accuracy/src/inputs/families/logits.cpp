#include <algorithm>
#include <cmath>

#include "inputs/families/families.h"

namespace lastbit::accuracy {
namespace {

void large_offset(Context& context, std::span<double> row) {
  Random& random = context.random;
  const int greatest = std::min(context.format.precision + 4, context.format.max_exponent - 1);
  const double offset = random.sign() * random.magnitude(4, greatest);
  for (double& x : row) x = offset + 3 * random.normal();
}

void dominant_logit(Context& context, std::span<double> row) {
  Random& random = context.random;
  const double peak = random.pick({0, random.normal(), random.sign() * random.magnitude(-40, -1)});
  const double gap = random.uniform(3, random.pick({45, underflow_depth(context.format)}));
  for (double& x : row) x = peak - gap + random.normal();
  row[random.below(std::ssize(row))] = peak;
}

void falling(Context& context, std::span<double> row) {
  rising_pattern(context, row);
  std::reverse(row.begin(), row.end());
}

void equal_elements(Context& context, std::span<double> row) {
  Random& random = context.random;
  const double uniform_log_probability = -std::log(static_cast<double>(row.size()));
  const double value = random.pick(
      {0, uniform_log_probability, 10 * random.normal(), random.sign() * largest(context.format)});
  std::fill(row.begin(), row.end(), value);
}

void masked(Context& context, std::span<double> row) {
  Random& random = context.random;
  normal_pattern(context, row);
  const double mask = random.pick({-kInfinity, -kInfinity, -largest(context.format), -1e4});
  const std::int64_t cut = random.below(std::ssize(row) + 1);
  const std::int64_t style = random.below(4);
  for (std::int64_t i = 0; i < std::ssize(row); ++i) {
    const bool hidden = style == 0   ? i < cut
                        : style == 1 ? i >= cut
                        : style == 2 ? random.one_in(2)
                                     : i != cut;
    if (hidden) row[i] = mask;
  }
}

}  // namespace

// Equal steps repeat one rounding error, which is the worst case for a running rescaling.
void rising_pattern(Context& context, std::span<double> row) {
  Random& random = context.random;
  const auto length = static_cast<double>(row.size());
  const double step = std::min(random.magnitude(-16, 5), largest(context.format) / 4 / length);
  // Ending here makes the last prefix's logarithm nearly 0.
  const double cancelling = std::log(std::expm1(-step) / std::expm1(-step * length));
  const double last = random.pick({cancelling, 0, step * length / 2});
  for (std::size_t i = 0; i < row.size(); ++i) {
    row[i] = last - step * static_cast<double>(row.size() - 1 - i);
  }
}

void log_probability_pattern(Context& context, std::span<double> row) {
  const double spread = context.random.pick({0.1, 1, 5, 20});
  for (double& x : row) x = spread * context.random.normal();
  const auto top = std::max_element(row.begin(), row.end());
  const double peak = *top;
  long double rest = 0;
  for (auto x = row.begin(); x != row.end(); ++x) rest += x == top ? 0 : std::exp(*x - peak);
  for (double& x : row) x = static_cast<double>(x - peak - std::log1p(rest));
}

std::vector<Family> logit_families() {
  return {
      real_family("large_offset", "a small spread on top of a huge common value", large_offset),
      real_family("dominant_logit", "one element far above the rest", dominant_logit),
      real_family("log_probabilities", "rows whose exponentials sum to 1", log_probability_pattern),
      real_family("rising", "every element a new maximum", rising_pattern),
      real_family("falling", "every element a new minimum", falling),
      real_family("equal_elements", "one value repeated", equal_elements),
      real_family("masked", "some or all elements -inf, or hugely negative", masked)};
}

}  // namespace lastbit::accuracy
