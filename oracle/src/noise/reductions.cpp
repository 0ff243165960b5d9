// The usual formulas of sums, products and variances, over rows and over segments.
#include "noise/formula.h"
#include "noise/sums.h"

namespace lastbit::oracle::usual::reductions {
namespace {

template <class Real>
std::vector<Real> operands(const FormulaRow<Real>& row, std::size_t input) {
  std::vector<Real> values;
  values.reserve(row.length() + 1);
  if (const auto initial = row.problem().template get<double>("initial"))
    values.push_back(*initial);
  for (std::size_t i = 0; i < row.length(); ++i) values.push_back(row.real(i, input));
  return values;
}

template <class Real>
Noisy<Real> sum(const FormulaRow<Real>& row) {
  Total<Real> total(row.steps());
  if (const auto initial = row.problem().template get<double>("initial")) total.add({*initial});
  for (std::size_t i = 0; i < row.length(); ++i) total.add({row.real(i)});
  return total.sum();
}

template <class Real>
Noisy<Real> mean(const FormulaRow<Real>& row) {
  return row.steps().quotient(sum(row), {std::max<Real>(row.length(), 1)});
}

// The most octaves that a partial product can lie from 1. Few factors may meet in any order. Of
// many, a kernel multiplies runs, each lane of a vector taking every so many.
template <class Real>
Real widest_partial_product(const std::vector<Real>& octaves) {
  constexpr std::size_t kMostLanes = 64;
  Real widest = 0;
  for (const Real sign : {1, -1}) {
    for (std::size_t lanes = 1; lanes <= kMostLanes; lanes *= 2) {
      std::array<Real, kMostLanes> runs{};
      for (std::size_t i = 0; i < octaves.size(); ++i) {
        if (octaves.size() <= kMostLanes && sign * octaves[i] < 0) continue;
        Real& run = runs[i & (lanes - 1)];
        run = std::max<Real>(run + sign * octaves[i], 0);
        widest = std::max(widest, run);
      }
    }
  }
  return widest;
}

// Relative to the product. As in a sum, the roundings of equal factors near 1 add up.
template <class Real>
Noisy<Real> relative_product(const Steps<Real>& steps, const std::vector<Real>& factors) {
  const Grid<Real>& grid = steps.working();
  std::vector<Real> octaves;
  Real fraction = 1;
  Real lost = 0;
  Real drift = 0;
  for (const Real factor : factors) {
    if (!std::isfinite(factor) || factor == 0 || std::fabs(factor) == 1) continue;
    octaves.push_back(std::log2(std::fabs(factor)));
    int exponent = 0;
    fraction = std::frexp(fraction * std::fabs(factor), &exponent);
    const Real rounding = lost_to(fraction, grid.roundoff);
    lost += rounding / fraction;
    fraction -= rounding;
    drift = std::max(drift, std::fabs(lost));
  }
  return {1, Real(octaves.size()) * squared(grid.roundoff) + squared(drift / 2),
          widest_partial_product(octaves) > -std::log2(grid.least_normal)};
}

template <class Real>
void put_relative(FormulaRow<Real>& row, std::size_t position, Noisy<Real> relative) {
  relative.variance *= squared(row.size(position));
  row.put(position, relative);
}

template <class Real>
void product(FormulaRow<Real>& row) {
  put_relative(row, 0, relative_product(row.steps(), operands(row, 0)));
}

// What Welford's sum of squares gains from the drift of its running mean, which on a ramp moves by
// equal steps.
template <class Real>
Real welford_drift(const FormulaRow<Real>& row) {
  Real mean = 0;
  Real mean_lost = 0;
  Real lost = 0;
  Real drift = 0;
  for (std::size_t i = 0; i < row.length() && std::isfinite(row.real(i)); ++i) {
    const Real gap = row.real(i) - mean;
    const Real step = gap / Real(i + 1);
    lost += 2 * gap * mean_lost;
    drift = std::max(drift, std::fabs(lost));
    const Real spacing = row.steps().working().spacing_at(std::fabs(mean) + std::fabs(step));
    mean_lost += lost_to(step, spacing) - mean_lost / Real(i + 1);
    mean += step;
  }
  return drift;
}

// The mean of (x - mean)^2. The mean's error is taken to reach each difference by itself, as in
// Welford's method. In two passes it is shared, and leaves only its square.
template <class Real>
Noisy<Real> variance(const FormulaRow<Real>& row) {
  const Steps<Real>& steps = row.steps();
  const Noisy<Real> centre = mean(row);
  Total<Real> squares(steps);
  for (std::size_t i = 0; i < row.length(); ++i) {
    const Noisy<Real> gap = steps.difference({row.real(i)}, centre);
    const Real square = squared(gap.value);
    squares.add(steps.rounded(square, 4 * square * gap.variance, gap.overflows));
  }
  const auto count = static_cast<Real>(row.length());
  Noisy<Real> total = squares.sum();
  total.variance += squared(2 * count * centre.variance) + squared(welford_drift(row) / 2);
  const Real correction = row.problem().template get<double>("correction").value_or(1);
  // Over no count, squares that vanish give NaN in place of an infinity. They may underflow, or
  // wider inputs may be equal once they are rounded to the working format.
  if (count <= correction) {
    const auto rounded = [&](Real x) { return x - lost_to(x, steps.working().spacing_at(x)); };
    bool is_flat = true;
    bool seems_flat = true;
    for (std::size_t i = 1; i < row.length(); ++i) {
      is_flat = is_flat && row.real(i) == row.real(0);
      seems_flat = seems_flat && rounded(row.real(i)) == rounded(row.real(0));
    }
    const bool vanishes = !is_flat && (seems_flat || total.value < steps.working().least_normal);
    return {0, 0, vanishes || total.overflows};
  }
  return steps.quotient(total, {count - correction});
}

// Near 0 the root has no slope, and its change is at most the root of its operand's.
template <class Real>
void deviation(FormulaRow<Real>& row) {
  Noisy<Real> result = variance(row);
  result.variance /= std::max(4 * result.value, std::sqrt(result.variance));
  row.put(0, result);
}

template <class Real>
void cumsum(FormulaRow<Real>& row) {
  RunningSum<Real> prefix(row.steps());
  for (std::size_t i = 0; i < row.length(); ++i) row.put(i, prefix.add(row.real(i)));
}

template <class Real>
void segment_reduce(FormulaRow<Real>& row) {
  const std::string reduce = row.problem().template get<std::string>("reduce").value();
  if (reduce == "sum") row.put(0, sum(row));
  if (reduce == "mean") row.put(0, mean(row));
  if (reduce == "prod") product(row);
}

// The gradient times the whole product, over each element. Any other gradient is at most divided.
template <class Real>
void segment_reduce_backward(FormulaRow<Real>& row) {
  if (row.is_gap() || row.length() == 0) return;
  if (row.problem().template get<std::string>("reduce") != "prod") return;
  std::vector<Real> factors = operands(row, 1);
  factors.push_back(row.real(0, 0));
  const Noisy<Real> relative = row.steps().stored(relative_product(row.steps(), factors));
  for (std::size_t i = 0; i < row.length(); ++i) put_relative(row, i, relative);
}

template <class Real>
void matmul(FormulaRow<Real>& result) {
  const Array& left = result.problem().inputs[0];
  const Array& right = result.problem().inputs[1];
  const auto depth = static_cast<std::size_t>(right.shape[0]);
  const auto columns = static_cast<std::size_t>(right.shape[1]);
  Total<Real> total(result.steps());
  for (std::size_t k = 0; k < depth; ++k) {
    total.add(result.steps().product({left.real[result.index() / columns * depth + k]},
                                     {right.real[k * columns + result.index() % columns]}));
  }
  result.put(0, total.sum());
}

const Usual kFormulas[] = {
    {"sum", [](auto& row) { row.put(0, sum(row)); }},
    {"mean", [](auto& row) { row.put(0, mean(row)); }},
    {"prod", [](auto& row) { product(row); }},
    {"var", [](auto& row) { row.put(0, variance(row)); }},
    {"std", [](auto& row) { deviation(row); }},
    {"cumsum", [](auto& row) { cumsum(row); }},
    {"segment_reduce", [](auto& row) { segment_reduce(row); }},
    {"segment_reduce_backward", [](auto& row) { segment_reduce_backward(row); }},
    {"matmul", [](auto& row) { matmul(row); }}};

}  // namespace
}  // namespace lastbit::oracle::usual::reductions
