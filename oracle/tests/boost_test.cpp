// A second opinion: the textbook formulas at 1000 bits, in a library that shares nothing with MPFR.
#include <gtest/gtest.h>

#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/multiprecision/cpp_bin_float.hpp>
#include <map>
#include <random>

#include "support.h"

namespace lastbit::oracle {
namespace {

namespace mp = boost::multiprecision;
using Exact = mp::number<mp::cpp_bin_float<300>, mp::et_off>;

class AgainstBoost : public ::testing::TestWithParam<Format> {
 protected:
  std::vector<double> random_values(std::size_t count, double spread) {
    std::vector<double> values(count);
    for (double& x : values) x = std::normal_distribution<double>(0, spread)(generator_);
    return values;
  }

  /// Rows at several spreads, with some that cancel or have a dominant element.
  std::vector<std::vector<double>> rows() {
    std::vector<std::vector<double>> all = {
        {0, -200}, {-200, 0, -190}, {-std::log(2.0), -std::log(2.0)}, {1e-30, -70}, {300, 299}};
    for (const double spread : {1e-3, 1.0, 30.0}) {
      for (std::size_t length = 2; length <= 9; ++length)
        all.push_back(random_values(length, spread));
    }
    return all;
  }

  // Containment alone would pass an infinitely wide enclosure, so the width is checked too.
  static void expect_encloses(const Reference& reference, const Exact& exact) {
    ASSERT_EQ(reference.kind, Reference::Kind::finite);
    EXPECT_LT(reference.radius, kTightness);
    const Exact miss =
        abs(ldexp(exact, -reference.ulp_exponent) - reference.nearest - reference.offset);
    // `offset` is itself rounded to a double.
    EXPECT_LE(static_cast<double>(miss), reference.radius + 0x1p-53) << exact;

    const double size = std::fabs(reference.nearest + reference.offset);
    const Format format = GetParam();
    const bool is_subnormal = reference.ulp_exponent == format.min_exponent - format.precision + 1;
    EXPECT_LE(size, std::ldexp(1, format.precision));
    EXPECT_TRUE(is_subnormal || size >= std::ldexp(1, format.precision - 1));
  }

 private:
  std::mt19937_64 generator_{2};
};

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

// By central differences, which at 1000 bits are good to 600.
TEST_P(AgainstBoost, SoftmaxDerivatives) {
  const Exact step = ldexp(Exact(1), -330);
  for (const std::vector<double>& x : {random_values(4, 1), random_values(3, 30), {0.0, -60}}) {
    const std::vector<double> g = random_values(x.size(), 1);
    for (const std::string op : {"softmax", "log_softmax"}) {
      const auto output = [&](std::size_t i, std::size_t moved, const Exact& by) {
        const auto power = [&](std::size_t k) { return exp(x[k] + (k == moved ? by : Exact(0))); };
        Exact sum = 0;
        for (std::size_t k = 0; k < x.size(); ++k) sum += power(k);
        return op == "softmax" ? power(i) / sum : log(power(i) / sum);
      };
      const auto slope = [&](std::size_t i, std::size_t j) {
        return (output(i, j, step) - output(i, j, -step)) / (2 * step);
      };
      const Solution backward =
          solve({op + "_backward", {real_row(g), real_row(x)}, GetParam(), {0}});
      const Solution forward = solve({op + "_jvp", {real_row(x), real_row(g)}, GetParam(), {0}});
      for (std::size_t i = 0; i < x.size(); ++i) {
        Exact pulled = 0;
        Exact pushed = 0;
        for (std::size_t j = 0; j < x.size(); ++j) {
          pulled += g[j] * slope(j, i);
          pushed += g[j] * slope(i, j);
        }
        expect_encloses(backward.real[i], pulled);
        expect_encloses(forward.real[i], pushed);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Formats, AgainstBoost,
                         ::testing::Values(kFloat16, kBFloat16, kFloat32, kFloat64),
                         [](const auto& each) { return std::to_string(each.param.precision); });

}  // namespace
}  // namespace lastbit::oracle
