// sum, mean, prod, amax, amin, var, std and cumsum.
#include <cmath>

#include "totals.h"

namespace lastbit::oracle::reductions_oracle {
namespace {

Define reduction(std::string op, std::string reduce) {
  return Define({std::move(op), reduce_any_dims,
                 [reduce = std::move(reduce)](Row& row) { row.put(0, total(row, reduce)); }});
}

Reference variance(const Row& row, bool takes_root) {
  const auto count = static_cast<double>(row.length());
  const double correction = row.problem().get<double>("correction").value_or(1);
  if (row.length() == 0 || std::isnan(correction)) return non_finite(NAN);
  Interval sum = 0;
  bool is_flat = true;
  for (std::size_t i = 0; i < row.length(); ++i) {
    if (!std::isfinite(row.real(i))) return non_finite(NAN);
    sum = sum + row.real(i);
    is_flat = is_flat && row.real(i) == row.real(0);
  }
  if (count <= correction) return non_finite(is_flat ? NAN : INFINITY);
  if (is_flat || std::isinf(correction)) return row.exactly(0);

  const Interval mean = sum / count;
  Interval squares = 0;
  for (std::size_t i = 0; i < row.length(); ++i) squares = squares + square(mean - row.real(i));
  const Interval result = squares / (Interval(count) - correction);
  return row.enclose(takes_root ? sqrt(result) : result);
}

void cumsum(Row& row) {
  Sum sum;
  for (std::size_t i = 0; i < row.length(); ++i) {
    sum.add(row.real(i));
    if (!row.is_decided(i)) row.put(i, sum.over(row, 1));
  }
}

const Define kDefinitions[] = {
    reduction("sum", "sum"),
    reduction("mean", "mean"),
    reduction("prod", "prod"),
    reduction("amax", "max"),
    reduction("amin", "min"),
    Define({"var", reduce_any_dims, [](Row& row) { row.put(0, variance(row, false)); }}),
    Define({"std", reduce_any_dims, [](Row& row) { row.put(0, variance(row, true)); }}),
    Define({"cumsum", along_dim, cumsum})};

}  // namespace
}  // namespace lastbit::oracle::reductions_oracle
