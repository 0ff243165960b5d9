#include <cmath>
#include <limits>

#include "definition.h"
#include "margin_loss.h"
#include "rough_sum.h"

namespace lastbit::oracle::soft_margin_loss_oracle {
namespace {

void evaluate(Row& row) {
  Interval sum = 0;
  // The sum of the losses that are NaN or infinite.
  double unbounded = 0;
  for (std::size_t i = 0; i < row.length(); ++i) {
    const double x = row.real(i, 0);
    const double t = row.real(i, 1);
    if (std::isfinite(x) && std::isfinite(t)) {
      sum = sum + loss(x, t);
    } else if (!(t * x > 0)) {
      unbounded -= t * x;
    }
  }
  const bool mean = reduction_of(row.problem()) == "mean";
  if (mean && row.length() == 0) unbounded = std::numeric_limits<double>::quiet_NaN();
  if (unbounded != 0) return row.put(0, non_finite(unbounded));
  row.put(0, row.enclose(mean ? sum / static_cast<double>(row.length()) : sum));
}

struct Screen {
  template <class Real>
  void operator()(const Problem& rows, std::vector<Estimate<Real>>& estimates) const {
    const std::vector<double>& x = rows.inputs[0].real;
    const std::vector<double>& t = rows.inputs[1].real;
    if (reduction_of(rows) == "none") {
      estimates.resize(x.size());
      for (std::size_t i = 0; i < x.size(); ++i) {
        const Real value = rough_loss<Real>(x[i], t[i]);
        estimates[i] = {value, std::isfinite(value) ? value * (4 * kEpsilon<Real>) : 0};
      }
      return;
    }
    CompensatedSum<Real> sum;
    for (std::size_t i = 0; i < x.size(); ++i) sum.add(rough_loss<Real>(x[i], t[i]));
    const Real value = sum.value() / static_cast<Real>(reduction_of(rows) == "mean" ? x.size() : 1);
    estimates = {std::isfinite(value) ? Estimate<Real>{value, value * (6 * kEpsilon<Real>)}
                                      : Estimate<Real>{}};
  }
};

// -g t / (1 + exp(t x)), with its limit where a factor of the margin is infinite.
void evaluate_backward(Row& row) {
  const double g = row.real(0, 0);
  const double x = row.real(0, 1);
  double t = row.real(0, 2);
  if (std::isnan(t * x)) return row.put(0, non_finite(t * x));
  const bool is_at_limit = std::isinf(x) || std::isinf(t);
  if (is_at_limit && t * x > 0) t = std::copysign(0, t);
  if (g == 0 || t == 0 || !std::isfinite(g) || std::isinf(t)) {
    return row.put(0, row.exactly(-g * t));
  }
  const Problem& problem = row.problem();
  const std::size_t count = reduction_of(problem) == "mean" ? problem.inputs[1].real.size() : 1;
  const Interval share = is_at_limit ? Interval(1) : logistic(-(Interval(t) * x));
  row.put(0, row.enclose(share * -g * t / static_cast<double>(count)));
}

const Define kDefinitions[] = {
    Define({"soft_margin_loss", loss_reduction, evaluate, Screens::of<Screen>()}),
    Define({"soft_margin_loss_backward", pointwise, evaluate_backward})};

}  // namespace
}  // namespace lastbit::oracle::soft_margin_loss_oracle
