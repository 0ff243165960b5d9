#include "complex_log1p.h"

#include <cmath>

namespace lastbit::oracle {
namespace {

Reference log_modulus(const Row& row, double x, double y) {
  if (std::isinf(x) || std::isinf(y)) return non_finite(INFINITY);
  if (std::isnan(x) || std::isnan(y)) return non_finite(NAN);
  if (y == 0 && x == 0) return row.exactly(x);
  if (y == 0 && x == -1) return non_finite(-INFINITY);
  // |1 + z|^2 - 1
  const Interval excess = Interval(x) * 2 + square(Interval(y)) + square(Interval(x));
  if (excess.approximate() > -0.5) return row.enclose(log1p(excess) / 2);
  return row.enclose(log(square(Interval(x) + 1) + square(Interval(y))) / 2);
}

Reference argument(const Row& row, double x, double y) {
  if (std::isnan(x) || std::isnan(y)) return non_finite(NAN);
  // With an infinite part, only the direction matters.
  const bool is_infinite = std::isinf(x) || std::isinf(y);
  const auto direction = [](double part) { return std::isinf(part) ? std::copysign(1, part) : 0; };
  const Interval re = is_infinite ? Interval(direction(x)) : Interval(x) + 1;
  const double height = std::fabs(is_infinite ? direction(y) : y);
  if (height == 0 && re.approximate() >= 0) return row.exactly(std::copysign(0, y));
  return row.enclose(angle(re, height) * std::copysign(1, y));
}

}  // namespace

void evaluate_complex_log1p(Row& row) {
  row.put(0, log_modulus(row, row.real(0), row.imag(0)), argument(row, row.real(0), row.imag(0)));
}

}  // namespace lastbit::oracle
