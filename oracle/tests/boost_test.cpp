// A second opinion: the textbook formulas at 1000 bits, in a library that shares nothing with MPFR.
#include <gtest/gtest.h>

#include <boost/multiprecision/cpp_bin_float.hpp>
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

INSTANTIATE_TEST_SUITE_P(Formats, AgainstBoost,
                         ::testing::Values(kFloat16, kBFloat16, kFloat32, kFloat64),
                         [](const auto& each) { return std::to_string(each.param.precision); });

}  // namespace
}  // namespace lastbit::oracle
