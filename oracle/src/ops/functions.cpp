// The functions of one real number. Each is an entry in the list at the end.
#include <cmath>
#include <numbers>

#include "complex_log1p.h"
#include "definition.h"
#include "rough_sum.h"

namespace lastbit::oracle::functions_oracle {
namespace {

// How far a screen may be off, in epsilons. glibc lists at most 7 ULP for the functions used here.
constexpr int kLibraryError = 16;
// An activation also magnifies the rounding of its inner argument, by up to 320 for results that
// float32 can hold.
constexpr int kActivationError = 2048;

template <class Formula, int kError>
struct FunctionScreen {
  template <class Real>
  void operator()(const Problem& rows, std::vector<Estimate<Real>>& estimates) const {
    const std::vector<double>& inputs = rows.inputs[0].real;
    estimates.resize(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      estimates[i].value = Formula()(static_cast<Real>(inputs[i]));
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Real size = std::fabs(estimates[i].value);
      const Real radius =
          size <= std::numeric_limits<Real>::max() ? size * (kError * kEpsilon<Real>) : 0;
      // An activation's formula gives NaN at an infinity, where its limit is meant.
      estimates[i].radius = std::isinf(inputs[i]) ? Estimate<Real>().radius : radius;
      estimates[i].scale = 0;
    }
  }
};

// A function that MPFR provides, special values included.
template <class Formula>
Define function(std::string op, Interval::MpfrFunction exact, Formula /*rough*/,
                void (*if_complex)(Row&) = nullptr) {
  const auto evaluate = [exact, if_complex](Row& row) {
    if (row.is_complex()) return if_complex(row);
    row.put(0, Interval::reference_of(exact, row.real(0), row.problem().format));
  };
  return Define(
      {std::move(op), pointwise, evaluate, Screens::of<FunctionScreen<Formula, kLibraryError>>()});
}

// x times a gate that rises from 0 to 1. At -inf the result is the limit, -0.
template <class Formula>
Define gated(std::string op, Interval (*gate)(const Interval&), Formula /*rough*/) {
  const auto evaluate = [gate](Row& row) {
    const double x = row.real(0);
    if (std::isfinite(x) && x != 0) return row.put(0, row.enclose(gate(x) * x));
    row.put(0, special(x < 0 ? -0.0 : x, row.problem().format));
  };
  return Define({std::move(op), pointwise, evaluate,
                 Screens::of<FunctionScreen<Formula, kActivationError>>()});
}

Interval normal_distribution(const Interval& x) { return erfc(-x / sqrt(Interval(2))) / 2; }

// (1 + tanh u) / 2 is the logistic function of 2u, which does not cancel.
Interval tanh_gate(const Interval& x) {
  return logistic(sqrt(Interval(8) / Interval::pi()) * (x + x * square(x) * 44715 / 1e6));
}

// Two thirds of all encodings are tiny or outside the domain, and need no call.
template <class Real>
Real rough_log1p(Real x) {
  if (x * x < kEpsilon<Real>) return x * (1 - x / 2);
  return x < -1 ? std::numeric_limits<Real>::quiet_NaN() : std::log1p(x);
}

template <class Real>
Real rough_logistic(Real x) {
  return 1 / (1 + std::exp(-x));
}

template <class Real>
Real rough_gelu(Real x) {
  return x * (std::erfc(-x / std::numbers::sqrt2_v<Real>) / 2);
}

template <class Real>
Real rough_gelu_tanh(Real x) {
  const Real slope = std::sqrt(8 / std::numbers::pi_v<Real>);
  return x * rough_logistic(slope * (x + x * x * x * static_cast<Real>(0.044715L)));
}

// std::lgamma writes a global, and screens run on several threads.
template <class Real>
Real rough_log_gamma(Real x) {
  int sign = 0;
  return std::is_same_v<Real, double> ? lgamma_r(double(x), &sign) : lgammal_r(x, &sign);
}

int log_gamma(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  int sign = 0;
  return mpfr_lgamma(result, &sign, x, rounding);
}

// At -0 MPFR gives +inf, where IEEE 754 and 1 / sqrt(x) give -inf.
int reciprocal_root(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  if (mpfr_zero_p(x)) return mpfr_ui_div(result, 1, x, rounding);
  return mpfr_rec_sqrt(result, x, rounding);
}

void evaluate_sigmoid(Row& row) {
  const double x = row.real(0);
  if (std::isnan(x)) return row.put(0, non_finite(x));
  row.put(0, row.enclose(std::isinf(x) ? Interval(x > 0 ? 1 : 0) : logistic(x)));
}

using RoughSigmoid = decltype([](auto x) { return rough_logistic(x); });

const Define kDefinitions[] = {
    function("exp", mpfr_exp, [](auto x) { return std::exp(x); }),
    function("exp2", mpfr_exp2, [](auto x) { return std::exp2(x); }),
    function("expm1", mpfr_expm1, [](auto x) { return std::expm1(x); }),
    function("log", mpfr_log, [](auto x) { return std::log(x); }),
    function("log2", mpfr_log2, [](auto x) { return std::log2(x); }),
    function("log10", mpfr_log10, [](auto x) { return std::log10(x); }),
    function(
        "log1p", mpfr_log1p, [](auto x) { return rough_log1p(x); }, evaluate_complex_log1p),
    function("sin", mpfr_sin, [](auto x) { return std::sin(x); }),
    function("cos", mpfr_cos, [](auto x) { return std::cos(x); }),
    function("tan", mpfr_tan, [](auto x) { return std::tan(x); }),
    function("asin", mpfr_asin, [](auto x) { return std::asin(x); }),
    function("acos", mpfr_acos, [](auto x) { return std::acos(x); }),
    function("atan", mpfr_atan, [](auto x) { return std::atan(x); }),
    function("sinh", mpfr_sinh, [](auto x) { return std::sinh(x); }),
    function("cosh", mpfr_cosh, [](auto x) { return std::cosh(x); }),
    function("tanh", mpfr_tanh, [](auto x) { return std::tanh(x); }),
    function("asinh", mpfr_asinh, [](auto x) { return std::asinh(x); }),
    function("erf", mpfr_erf, [](auto x) { return std::erf(x); }),
    function("erfc", mpfr_erfc, [](auto x) { return std::erfc(x); }),
    function("lgamma", log_gamma, [](auto x) { return rough_log_gamma(x); }),
    function("sqrt", mpfr_sqrt, [](auto x) { return std::sqrt(x); }),
    function("rsqrt", reciprocal_root, [](auto x) { return 1 / std::sqrt(x); }),
    function("cbrt", mpfr_cbrt, [](auto x) { return std::cbrt(x); }),
    Define({"sigmoid", pointwise, evaluate_sigmoid,
            Screens::of<FunctionScreen<RoughSigmoid, kLibraryError>>()}),
    gated("silu", logistic, [](auto x) { return x * rough_logistic(x); }),
    gated("gelu", normal_distribution, [](auto x) { return rough_gelu(x); }),
    gated("gelu_tanh", tanh_gate, [](auto x) { return rough_gelu_tanh(x); })};

}  // namespace
}  // namespace lastbit::oracle::functions_oracle
