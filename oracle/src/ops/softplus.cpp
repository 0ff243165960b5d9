// softplus, logsigmoid and logaddexp.
#include <array>
#include <cmath>

#include "margin_loss.h"
#include "real_sum.h"
#include "rough_sum.h"

namespace lastbit::oracle::softplus_oracle {
namespace {

// logsigmoid is softplus with a beta of -1.
template <bool kIsLogSigmoid>
struct Softplus {
  static double beta_of(const Problem& problem) {
    return kIsLogSigmoid ? -1 : problem.get<double>("beta").value_or(1);
  }

  static void evaluate(Row& row) {
    const double x = row.real(0);
    const double beta = beta_of(row.problem());
    if (std::isfinite(x) && std::isfinite(beta) && beta != 0) {
      return row.put(0, row.enclose(loss(x, -beta) / beta));
    }
    // Only the class of this tail matters: it is a zero, an infinity or NaN.
    const double z = beta * x;
    const double tail = std::exp(-std::fabs(z)) / beta;
    row.put(0, row.exactly(z > 0 ? x : tail));
  }

  template <class Real>
  void operator()(const Problem& rows, std::vector<Estimate<Real>>& estimates) const {
    const std::vector<double>& x = rows.inputs[0].real;
    const Real beta = beta_of(rows);
    estimates.resize(x.size());
    // Another beta could bring back into range what has underflowed.
    const bool is_moderate = std::fabs(beta) > 0x1p-100 && std::fabs(beta) < 0x1p100;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const Real value = rough_loss<Real>(x[i], -beta) / beta;
      const Real radius = std::isfinite(value) ? std::fabs(value) * (5 * kEpsilon<Real>) : 0;
      estimates[i] = is_moderate ? Estimate<Real>{value, radius} : Estimate<Real>{};
    }
  }

  static Define define(std::string op) {
    return Define({std::move(op), pointwise, evaluate, Screens::of<Softplus>()});
  }
};

struct LogAddExp {
  static void evaluate(Row& row) {
    RealSum sum;
    sum.add(row.real(0, 0));
    sum.add(row.real(0, 1));
    row.put(0, sum.log(row));
  }

  template <class Real>
  void operator()(const Problem& rows, std::vector<Estimate<Real>>& estimates) const {
    estimates.resize(rows.inputs[0].real.size());
    for (std::size_t i = 0; i < estimates.size(); ++i) {
      const std::array pair = {rows.inputs[0].real[i], rows.inputs[1].real[i]};
      estimates[i] = RoughSum<Real>::of(pair).log();
    }
  }
};

const Define kDefinitions[] = {
    Softplus<false>::define("softplus"), Softplus<true>::define("logsigmoid"),
    Define({"logaddexp", pointwise, LogAddExp::evaluate, Screens::of<LogAddExp>()})};

}  // namespace
}  // namespace lastbit::oracle::softplus_oracle
