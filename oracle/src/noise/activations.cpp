// The usual formulas of activations and of the margin loss. Sweeps call them billions of times, so
// they start from the exact result where they can, and evaluate no function again.
#include "definition.h"
#include "margin_loss.h"
#include "noise/formula.h"
#include "noise/sums.h"

namespace lastbit::oracle::usual::activations {
namespace {

// 1 / (1 + exp(-x)) has three steps, and none magnifies the error of another.
template <class Real>
Real logistic_variance(const Steps<Real>& steps, Real share) {
  return 3 * steps.rounding(share);
}

// At -inf this and gelu multiply an infinity by 0.
template <class Real>
void silu(FormulaRow<Real>& row) {
  const Real x = row.real(0);
  if (x == 0) return;
  row.put(0, {0, squared(x) * logistic_variance(row.steps(), row.size(0) / x), x == -INFINITY});
}

// x (1 + f) / 2, where f is an erf or a tanh. For negative x the sum cancels, and leaves the
// rounding of f. Far enough out, f is exactly -1 in any implementation.
template <class Real>
void gelu(FormulaRow<Real>& row) {
  constexpr Real kSaturated = -16;
  const Real x = row.real(0);
  const Real of_gate = x > kSaturated ? row.steps().rounding(x / 2) : squared(row.size(0));
  row.put(0, {0, 2 * (of_gate + row.steps().rounding(row.size(0))), x == -INFINITY});
}

// max(z, 0) + log1p(exp(-|z|)) at z = factor x. In the tail it magnifies the rounding of z.
template <class Real>
Real softplus_variance(const Steps<Real>& steps, Real loss, Real factor, Real x) {
  const Real gain = std::fabs(factor) == 1 ? 0 : std::clamp<Real>(-factor * x, 1, 1000);
  return 2 * steps.rounding(loss) + squared(gain * steps.working().roundoff * loss);
}

template <class Real>
void softplus(FormulaRow<Real>& row, Real beta) {
  const Real variance = softplus_variance(row.steps(), row.size(0) * beta, beta, row.real(0));
  row.put(0, {0, variance / squared(beta)});
}

// max(a, b) + log1p(exp(-|a - b|)).
template <class Real>
void logaddexp(FormulaRow<Real>& row) {
  const Steps<Real>& steps = row.steps();
  const Noisy<Real> power = steps.exp(steps.rounded(-std::fabs(row.real(0, 0) - row.real(0, 1))));
  const Real peak = std::max(row.real(0, 0), row.real(0, 1));
  row.put(0, steps.rounded(peak, power.variance + steps.rounding(power.value)));
}

template <class Real>
void margin_loss(FormulaRow<Real>& row) {
  const Steps<Real>& steps = row.steps();
  const auto variance = [&](std::size_t i, Real loss) {
    return softplus_variance(steps, loss, -row.real(i, 1), row.real(i, 0));
  };
  if (!row.reduces()) return row.put(0, {0, variance(0, row.size(0))});
  Total<Real> total(steps);
  for (std::size_t i = 0; i < row.length(); ++i) {
    const Real loss = rough_loss(row.real(i, 0), row.real(i, 1));
    total.add({loss, variance(i, loss)});
  }
  const bool is_mean = reduction_of(row.problem()) == "mean";
  row.put(0, is_mean ? steps.quotient(total.sum(), {Real(row.length())}) : total.sum());
}

// -g t / (1 + exp(t x)), over the count for a mean. The factors may be multiplied in either order.
template <class Real>
void margin_loss_backward(FormulaRow<Real>& row) {
  const Steps<Real>& steps = row.steps();
  const Noisy<Real> g{row.real(0, 0)};
  const Noisy<Real> t{row.real(0, 2)};
  const Real margin = t.value * row.real(0, 1);
  const Real value = 1 / (1 + std::exp(margin));
  const Real slope = value * (1 - value);
  const Noisy<Real> share{value, logistic_variance(steps, value) +
                                     (slope > 0 ? squared(slope) * steps.rounding(margin) : 0)};
  const bool is_mean = reduction_of(row.problem()) == "mean";
  const Noisy<Real> count{is_mean ? Real(row.problem().inputs[1].real.size()) : 1};
  const auto in_order = [&](const Noisy<Real>& first, const Noisy<Real>& last) {
    return steps.product(steps.quotient(steps.product(first, t), count), last);
  };
  const Noisy<Real> one = in_order(share, g);
  const Noisy<Real> other = in_order(g, share);
  row.put(0, {0, std::max(one.variance, other.variance), one.overflows || other.overflows});
}

template <class Real>
void softplus_with_beta(FormulaRow<Real>& row) {
  softplus<Real>(row, row.problem().template get<double>("beta").value_or(1));
}

const Usual kFormulas[] = {
    {"sigmoid",
     [](auto& row) {
       row.put(0, {0, logistic_variance(row.steps(), row.size(0))});
     }},
    {"silu", [](auto& row) { silu(row); }},
    {"gelu", [](auto& row) { gelu(row); }},
    {"gelu_tanh", [](auto& row) { gelu(row); }},
    {"softplus", [](auto& row) { softplus_with_beta(row); }},
    {"logsigmoid", [](auto& row) { softplus<decltype(row.size(0))>(row, -1); }},
    {"logaddexp", [](auto& row) { logaddexp(row); }},
    {"soft_margin_loss", [](auto& row) { margin_loss(row); }},
    {"soft_margin_loss_backward", [](auto& row) { margin_loss_backward(row); }}};

}  // namespace
}  // namespace lastbit::oracle::usual::activations
