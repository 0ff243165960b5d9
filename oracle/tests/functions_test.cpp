#include <gtest/gtest.h>

#include <limits>

#include "support.h"

namespace lastbit::oracle {
namespace {

constexpr double kHuge = std::numeric_limits<double>::max();

struct Value {
  const char* op;
  double x;
  double expected;
};

TEST(Functions, HaveTheirSpecialValuesAndLimits) {
  const std::vector<Value> values = {{"exp", -kInf, 0},
                                     {"exp", kHuge, kInf},
                                     {"exp", -kHuge, 0},
                                     {"expm1", -0.0, -0.0},
                                     {"expm1", -kHuge, -1},
                                     {"log", -0.0, -kInf},
                                     {"log", 1, 0},
                                     {"log", -1, kNaN},
                                     {"log1p", -1, -kInf},
                                     {"sin", -0.0, -0.0},
                                     {"sin", kInf, kNaN},
                                     {"acos", 1, 0},
                                     {"sinh", -kHuge, -kInf},
                                     {"tanh", -kInf, -1},
                                     {"erfc", kHuge, 0},
                                     {"erfc", -kHuge, 2},
                                     {"lgamma", -3, kInf},
                                     {"lgamma", 2, 0},
                                     {"lgamma", -kInf, kInf},
                                     {"sqrt", -0.0, -0.0},
                                     {"rsqrt", -0.0, -kInf},
                                     {"rsqrt", kInf, 0},
                                     {"cbrt", -8, -2},
                                     {"sigmoid", -kInf, 0},
                                     {"sigmoid", kHuge, 1},
                                     {"sigmoid", kNaN, kNaN},
                                     {"silu", -kInf, -0.0},
                                     {"silu", -kHuge, -0.0},
                                     {"silu", -0.0, -0.0},
                                     {"gelu", kInf, kInf},
                                     {"gelu", -kHuge, -0.0},
                                     {"gelu", kHuge, kHuge},
                                     {"gelu_tanh", -kHuge, -0.0},
                                     {"gelu_tanh", kHuge, kHuge},
                                     {"gelu_tanh", kNaN, kNaN}};
  for (const auto& [op, x, expected] : values) {
    const double got = rounded(along(op, real_row({x})).real[0]);
    EXPECT_TRUE(std::isnan(expected)
                    ? std::isnan(got)
                    : got == expected && std::signbit(got) == std::signbit(expected))
        << op << " of " << x << " is " << got;
  }
}

TEST(Functions, KnowOnWhichSideOfAPowerOfTwoTheyLie) {
  const auto exponent = [](const char* op, double x) {
    return along(op, real_row({x})).real[0].ulp_exponent;
  };
  EXPECT_EQ(exponent("exp", 1e-300), -52);
  EXPECT_EQ(exponent("exp", -1e-300), -53);
  EXPECT_EQ(exponent("sigmoid", 1e-300), -53);
  EXPECT_EQ(exponent("sigmoid", -1e-300), -54);
  EXPECT_EQ(exponent("silu", 0x1p-200), -253);
  EXPECT_EQ(exponent("gelu", 0x1p-200), -253);
  EXPECT_EQ(exponent("gelu", 0x1p200), 147);
}

TEST(Derivatives, AreNotFiniteIfAnyGradientIsNot) {
  const auto backward = [](const std::string& op, const std::vector<double>& g,
                           const std::vector<double>& x) {
    return rounded(solve({op + "_backward", {real_row(g), real_row(x)}, kFloat32, kFirstDim}).real);
  };
  EXPECT_EQ(backward("softmax", {3, 5}, {0, -kInf}), (std::vector<double>{0, 0}));
  EXPECT_EQ(backward("log_softmax", {3, 5}, {0, -kInf}), (std::vector<double>{-5, 5}));
  EXPECT_TRUE(std::isnan(backward("softmax", {kInf, 1}, {0, 0})[0]));
  EXPECT_EQ(backward("softmax", {kInf, 1}, {0, 0})[1], -kInf);
  EXPECT_TRUE(std::isnan(backward("log_softmax", {1, 1}, {kInf, 0})[1]));
}

}  // namespace
}  // namespace lastbit::oracle
