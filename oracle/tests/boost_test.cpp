// The oracle against the textbook formulas.
#include <gtest/gtest.h>

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <map>

#include "second_opinion.h"

namespace lastbit::oracle {
namespace {

class AgainstBoost : public SecondOpinion {};

TEST_P(AgainstBoost, RealRowOps) {
  for (const std::vector<double>& x : rows()) {
    const Solution scan = along("logcumsumexp", real_row(x), GetParam());
    Exact sum = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      sum += exp(Exact(x[i]));
      expect_encloses(scan.real[i], i == 0 ? Exact(x[0]) : log(sum));
    }
    expect_encloses(along("logsumexp", real_row(x), GetParam()).real[0], log(sum));

    const Solution weights = along("softmax", real_row(x), GetParam());
    const Solution logs = along("log_softmax", real_row(x), GetParam());
    for (std::size_t i = 0; i < x.size(); ++i) {
      expect_encloses(weights.real[i], exp(Exact(x[i])) / sum);
      expect_encloses(logs.real[i], x[i] - log(sum));
    }
  }
}

TEST_P(AgainstBoost, ComplexRowOps) {
  double phase_spread = 1e-3;
  for (const std::vector<double>& x : rows()) {
    const Array z{{std::ssize(x)}, x, random_values(x.size(), phase_spread *= 6), true};
    const Solution scan = along("logcumsumexp", z, GetParam());
    Exact re = 0;
    Exact im = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      re += exp(Exact(x[i])) * cos(Exact(z.imag[i]));
      im += exp(Exact(x[i])) * sin(Exact(z.imag[i]));
      expect_encloses(scan.real[i], i == 0 ? Exact(x[0]) : log(re * re + im * im) / 2);
      expect_encloses(scan.imag[i], atan2(im, re));
    }
    const Solution total = along("logsumexp", z, GetParam());
    expect_encloses(total.real[0], log(re * re + im * im) / 2);
    expect_encloses(total.imag[0], atan2(im, re));
  }
}

TEST_P(AgainstBoost, SoftMarginLoss) {
  for (const std::vector<double>& x : rows()) {
    std::vector<double> t = random_values(x.size(), 0.5);
    const Solution each = losses(x, t, "none", GetParam());
    Exact sum = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const Exact loss = log(1 + exp(-Exact(t[i]) * x[i]));
      expect_encloses(each.real[i], loss);
      sum += loss;
    }
    expect_encloses(losses(x, t, "sum", GetParam()).real[0], sum);
    expect_encloses(losses(x, t, "mean", GetParam()).real[0], sum / x.size());
  }
}

TEST_P(AgainstBoost, FunctionsOfOneNumber) {
  using Formula = Exact (*)(const Exact&);
  static const Exact kPi = 4 * atan(Exact(1));
  // Boost's special functions are slow at 1000 bits.
  using Shorter = mp::number<mp::cpp_bin_float<50>, mp::et_off>;
  static constexpr auto kErfc = [](const Exact& x) { return Exact(boost::math::erfc(Shorter(x))); };
  const std::map<std::string, Formula> formulas = {
      {"exp", [](const Exact& x) { return exp(x); }},
      {"exp2", [](const Exact& x) { return pow(Exact(2), x); }},
      {"expm1", [](const Exact& x) { return exp(x) - 1; }},
      {"log", [](const Exact& x) { return log(x); }},
      {"log2", [](const Exact& x) { return log(x) / log(Exact(2)); }},
      {"log10", [](const Exact& x) { return log(x) / log(Exact(10)); }},
      {"log1p", [](const Exact& x) { return log(1 + x); }},
      {"sin", [](const Exact& x) { return sin(x); }},
      {"cos", [](const Exact& x) { return cos(x); }},
      {"tan", [](const Exact& x) { return sin(x) / cos(x); }},
      {"asin", [](const Exact& x) { return atan(x / sqrt(1 - x * x)); }},
      {"acos", [](const Exact& x) { return kPi / 2 - atan(x / sqrt(1 - x * x)); }},
      {"atan", [](const Exact& x) { return atan(x); }},
      {"sinh", [](const Exact& x) { return (exp(x) - exp(-x)) / 2; }},
      {"cosh", [](const Exact& x) { return (exp(x) + exp(-x)) / 2; }},
      {"tanh", [](const Exact& x) { return 1 - 2 / (exp(2 * x) + 1); }},
      {"asinh", [](const Exact& x) { return log(x + sqrt(x * x + 1)); }},
      {"erf", [](const Exact& x) { return 1 - kErfc(x); }},
      {"erfc", kErfc},
      {"lgamma", [](const Exact& x) { return Exact(boost::math::lgamma(Shorter(x))); }},
      {"sqrt", [](const Exact& x) { return sqrt(x); }},
      {"rsqrt", [](const Exact& x) { return 1 / sqrt(x); }},
      {"cbrt", [](const Exact& x) { return exp(log(abs(x)) / 3) * (x < 0 ? -1 : 1); }},
      {"sigmoid", [](const Exact& x) { return 1 / (1 + exp(-x)); }},
      {"softplus", [](const Exact& x) { return log(1 + exp(x)); }},
      {"logsigmoid", [](const Exact& x) { return -log(1 + exp(-x)); }},
      {"silu", [](const Exact& x) { return x / (1 + exp(-x)); }},
      {"gelu", [](const Exact& x) { return x * kErfc(-x / sqrt(Exact(2))) / 2; }},
      {"gelu_tanh", [](const Exact& x) {
         return x * (1 + tanh(sqrt(2 / kPi) * (x + Exact("0.044715") * x * x * x))) / 2;
       }}};
  const std::vector<double> inputs = {1e-9, 0.3, 0.99, 1.7, 9.1, -1e-9, -0.3, -2.4, -9.1};
  for (const auto& [op, formula] : formulas) {
    const Solution solution = along(op, real_row(inputs), GetParam());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      SCOPED_TRACE(op + " of " + std::to_string(inputs[i]));
      const Exact exact = formula(inputs[i]);
      if (isnan(exact)) {
        EXPECT_EQ(solution.real[i].kind, Reference::Kind::nan);
      } else {
        expect_encloses(solution.real[i], exact);
      }
    }
  }
}

TEST_P(AgainstBoost, Totals) {
  for (const std::vector<double>& x : rows()) {
    const Solution scan = along("cumsum", real_row(x), GetParam());
    Exact sum = 0;
    Exact squares = 0;
    Exact product = 1;
    for (std::size_t i = 0; i < x.size(); ++i) {
      expect_encloses(scan.real[i], sum += x[i]);
      squares += Exact(x[i]) * x[i];
      product *= x[i];
    }
    const Exact variance = (squares - sum * sum / x.size()) / (x.size() - 1);
    const std::map<std::string, Exact> exact = {{"sum", sum},
                                                {"mean", sum / x.size()},
                                                {"prod", product},
                                                {"var", variance},
                                                {"std", sqrt(variance)},
                                                {"amax", std::ranges::max(x)},
                                                {"amin", std::ranges::min(x)}};
    for (const auto& [op, value] : exact) {
      SCOPED_TRACE(op);
      expect_encloses(along(op, real_row(x), GetParam()).real[0], value);
    }
  }
}

TEST_P(AgainstBoost, FunctionsOfTwoNumbers) {
  for (const std::vector<double>& x : rows()) {
    const std::vector<double> y = random_values(x.size(), 2);
    const Solution sums = solve({"logaddexp", {real_row(x), real_row(y)}, GetParam()});
    const Solution logs = along("log1p", {{std::ssize(x)}, x, y, true}, GetParam());
    const double beta = y[0] / 8;
    const Problem scaled{"softplus", {real_row(x)}, GetParam(), {{"beta", beta}}};
    const Solution smoothed = solve(scaled);
    for (std::size_t i = 0; i < x.size(); ++i) {
      expect_encloses(sums.real[i], log(exp(Exact(x[i])) + exp(Exact(y[i]))));
      const Exact moved = Exact(x[i]) + 1;
      expect_encloses(logs.real[i], log(moved * moved + Exact(y[i]) * y[i]) / 2);
      expect_encloses(logs.imag[i], atan2(Exact(y[i]), moved));
      expect_encloses(smoothed.real[i], log(1 + exp(Exact(x[i]) * beta)) / beta);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Formats, AgainstBoost,
                         ::testing::Values(kFloat16, kBFloat16, kFloat32, kFloat64),
                         [](const auto& each) { return std::to_string(each.param.precision); });

}  // namespace
}  // namespace lastbit::oracle
