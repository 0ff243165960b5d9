#include "real_sum.h"
#include "rough_sum.h"

namespace lastbit::oracle::softmax_oracle {
namespace {

void evaluate(Row& row) {
  // The terms are kept if all are wanted, and otherwise computed again.
  const bool wants_all = row.problem().only.empty();
  std::vector<Interval> terms;
  const RealSum sum = RealSum::of_row(row, wants_all ? &terms : nullptr);
  const Interval total = sum.rest() + 1;
  const auto term = [&](std::size_t i) {
    if (wants_all) return std::move(terms[i]);
    return std::isinf(row.real(i)) ? Interval(0) : exp(Interval(row.real(i)) - sum.peak());
  };
  for (std::size_t i = 0; i < row.length(); ++i) {
    if (row.is_decided(i)) continue;
    row.put(i, sum.is_finite() ? row.enclose(term(i) / total) : sum.undefined_weight());
  }
}

struct Screen {
  template <class Real>
  void operator()(std::span<const double> row, std::span<Estimate<Real>> estimates) const {
    const auto keep = [&](std::size_t i, Real term) { estimates[i].value = term; };
    const auto sum = RoughSum<Real>::of(row, keep);
    if (!sum.is_finite()) return;
    const Real reciprocal = 1 / (1 + sum.rest);
    for (Estimate<Real>& estimate : estimates) {
      estimate.value *= reciprocal;
      // In epsilons: 1.5 for the term, 2.5 for the sum of the others, and three roundings.
      estimate.radius = estimate.value * (6 * kEpsilon<Real>);
    }
  }
};

// No weight is negative, so a zero is +0.
Solution lay_out_weights(const Problem& problem) {
  Solution solution = along_dim(problem);
  solution.has_signed_zeros = true;
  return solution;
}

const Define kDefinition({"softmax", lay_out_weights, evaluate, Screens::of<RowByRow<Screen>>()});

}  // namespace
}  // namespace lastbit::oracle::softmax_oracle
