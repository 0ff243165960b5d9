#include "totals.h"

#include <algorithm>

namespace lastbit::oracle {

double extremum(const Row& row, std::size_t input, bool is_max) {
  double best = initial_of(row).value_or(is_max ? -INFINITY : INFINITY);
  for (std::size_t i = 0; i < row.length(); ++i) {
    const double x = row.real(i, input);
    if (std::isnan(x) || (is_max ? x > best : x < best)) best = x;
  }
  return best;
}

Reference total(const Row& row, const std::string& reduce) {
  const std::optional<double> initial = initial_of(row);
  if (reduce == "max" || reduce == "min") {
    Reference chosen = row.exactly(extremum(row, 0, reduce == "max"));
    chosen.is_choice = true;
    return chosen;
  }
  if (reduce == "prod") {
    Product product = initial.value_or(1);
    for (std::size_t i = 0; i < row.length(); ++i) product = product * row.real(i);
    return product.value(row);
  }
  Sum sum;
  sum.add(initial.value_or(0));
  for (std::size_t i = 0; i < row.length(); ++i) sum.add(row.real(i));
  if (reduce == "sum") return sum.over(row, 1);
  if (row.length() == 0 && !initial) return non_finite(NAN);
  return sum.over(row, std::max(static_cast<double>(row.length()), 1.0));
}

}  // namespace lastbit::oracle
