#include <gmock/gmock.h>

#include <numbers>

#include <algorithm>
#include <random>
#include <set>

#include "support.h"

namespace lastbit::oracle {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::NanSensitiveDoubleEq;
using ::testing::Pointwise;
using Values = std::vector<double>;

constexpr double kPi = std::numbers::pi;

auto are(const Values& values) { return Pointwise(NanSensitiveDoubleEq(), values); }

Values real_results(const std::string& op, const Values& x) {
  return rounded(along(op, real_row(x)).real);
}

TEST(Solve, KeepsATermThatEveryFixedPrecisionLoses) {
  EXPECT_THAT(real_results("logsumexp", {0, -200}), are({1.3838965267367376e-87}));
}

TEST(Solve, WorksBeyondMpfrsExponentRange) {
  EXPECT_THAT(real_results("softmax", {1e19, 1e19, -1e308}), are({0.5, 0.5, 0}));
  EXPECT_THAT(rounded(losses({-1e300, 1e300}, {1, 1e300}).real), are({1e300, 0}));
}

TEST(Solve, RaisesThePrecisionWhereTheResultCancelsAndAdmitsDefeatAtItsCap) {
  // The phases cancel exactly, which only an enclosure below the least subnormal can show.
  const Problem problem{"logsumexp", {complex_row({{0, 1}, {0, -1}})}, kFloat64, kFirstDim};
  EXPECT_EQ(rounded(solve(problem).imag[0]), 0);
  EXPECT_EQ(solve(problem, 512).imag[0].kind, Reference::Kind::undecided);
  EXPECT_EQ(solve(problem, 512).real[0].kind, Reference::Kind::finite);
}

TEST(Solve, StaysTightOnLongRisingRows) {
  Values x(20'000);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<double>(i) / 1024 - 25;
  for (const Reference& reference : along("logcumsumexp", real_row(x), kFloat32).real) {
    ASSERT_EQ(reference.kind, Reference::Kind::finite);
    ASSERT_LT(reference.radius, kTightness);
  }
}

TEST(Solve, JustBelowAPowerOfTwoHasTheSmallerUlp) {
  EXPECT_EQ(along("softmax", real_row({0, -1e30}), kFloat32).real[0].ulp_exponent, -24);
  EXPECT_EQ(along("softmax", real_row({0, -kInf}), kFloat32).real[0].ulp_exponent, -23);
}

TEST(Solve, BreaksANearTieOnTheRightSide) {
  // -257 lies midway between two bfloat16 values, and the result is e^-257 beyond it.
  EXPECT_EQ(rounded(along("log_softmax", real_row({1, -256}), kBFloat16).real[1]), -258);
}

TEST(Solve, GivesTheContractsScale) {
  const Solution scan = along("logcumsumexp", real_row({-3, -7, 2}));
  EXPECT_THAT((Values{scan.real[0].scale, scan.real[1].scale, scan.real[2].scale}), are({3, 3, 2}));
  EXPECT_EQ(along("log_softmax", real_row({-3, 5})).real[0].scale, 0);

  const std::vector<std::complex<double>> z = {{-1, 1}, {0.5, 7}, {0.5, 2}};
  const double others = std::exp(-1) + std::exp(0.5);
  const double scale = 0.5 + others / std::abs(std::exp(z[0]) + std::exp(z[1]) + std::exp(z[2]));
  const Solution total = along("logsumexp", complex_row(z));
  EXPECT_THAT(total.real[0].scale, DoubleNear(scale, 1e-14));
  EXPECT_THAT(total.imag[0].scale, DoubleNear(scale + 7 - 2 * kPi, 1e-14));
}

TEST(Solve, RealSpecialValues) {
  EXPECT_THAT(real_results("softmax", {-kInf, 0}), are({0, 1}));
  EXPECT_THAT(real_results("softmax", {-kInf}), are({kNaN}));
  EXPECT_THAT(real_results("softmax", {0, kInf}), are({kNaN, kNaN}));
  EXPECT_THAT(real_results("log_softmax", {-kInf, 0}), are({-kInf, 0}));
  EXPECT_THAT(real_results("log_softmax", {1, kNaN}), are({kNaN, kNaN}));
  EXPECT_THAT(real_results("logsumexp", {}), are({-kInf}));
  EXPECT_THAT(real_results("logsumexp", {kInf, -kInf, kInf}), are({kInf}));
  EXPECT_THAT(real_results("logsumexp", {kInf, kNaN}), are({kNaN}));
  EXPECT_THAT(real_results("logcumsumexp", {-kInf, 2, kInf, 1, kNaN, kInf}),
              are({-kInf, 2, kInf, kInf, kNaN, kNaN}));
}

TEST(Solve, SoftMarginSpecialValues) {
  EXPECT_THAT(rounded(losses({kNaN, kInf, 5, kInf, 1e-320}, {1, 0, 0, 2, -kInf}).real),
              are({kNaN, kNaN, std::numbers::ln2, 0, kInf}));
  EXPECT_THAT(rounded(losses({}, {}, "sum").real), are({0}));
  EXPECT_THAT(rounded(losses({}, {}, "mean").real), are({kNaN}));
}

TEST(Solve, ComplexInfinities) {
  const auto expect = [](const std::vector<std::complex<double>>& z, const Values& real,
                         const Values& phase) {
    const Solution scan = along("logcumsumexp", complex_row(z));
    EXPECT_THAT(rounded(scan.real), are(real));
    EXPECT_THAT(rounded(scan.imag), are(phase));
  };
  expect({{-kInf, 4}, {1.2, 2.1}, {kInf, 0}, {kInf, 1}, {kInf, 3}, {kNaN, 2}},
         {-kInf, 1.2, kInf, kInf, kInf, kNaN}, {0, 2.1, 0, kPi / 4, kNaN, kNaN});
  expect({{kInf, 7}, {kInf, 7}}, {kInf, kInf}, {0.7168146928204135, 0.7168146928204135});
  expect({{kInf, -2}, {kInf, -3}, {kInf, 1}}, {kInf, kInf, kNaN}, {-2, -3 * kPi / 4, kNaN});
  expect({{kInf, kInf}, {0, 0}, {kInf, 3}}, {kInf, kInf, kNaN}, {kNaN, kNaN, kNaN});
  expect({{-kInf, kInf}, {0, kInf}}, {-kInf, kNaN}, {0, kNaN});
}

TEST(Rows, IndexSeveralDimsInRowMajorOrder) {
  const Rows rows({2, 3, 4}, {-1, 0});
  EXPECT_EQ(rows.count(), 3U);
  EXPECT_EQ(rows.length(), 8U);
  EXPECT_EQ(rows.index(2, 5), 12U + 8 + 1);
  EXPECT_THAT(rows.reduced_shape(true), ElementsAre(1, 3, 1));
  EXPECT_THAT(broadcast({{2, 1}, {1, 2}}, {2, 2, 2}).real, ElementsAre(1, 1, 2, 2, 1, 1, 2, 2));
}

TEST(Solve, AMatrixProductIsExactWhereItsTermsCancel) {
  const Array left{{2, 3}, {0x1p100, 1, -0x1p100, 1, 2, 3}};
  const Array right{{3, 2}, {1, kInf, 0.25, 0, 1, 1}};
  const Solution product = solve({"matmul", {left, right}, kFloat32});
  EXPECT_EQ(product.shape, (Sizes{2, 2}));
  EXPECT_EQ(rounded(product.real), (std::vector{0.25, kInf, 4.5, kInf}));
  EXPECT_DOUBLE_EQ(product.real[0].scale, 0x1p101);
}

TEST(Solve, AFewResultsOfALongRowAreThoseOfTheWhole) {
  std::mt19937_64 generator(3);
  for (const double spread : {0.0, 1e-30, 1e-3, 1.0, 40.0, 1e4}) {
    std::vector<double> x(6000);
    for (double& each : x)
      each = static_cast<float>(0.3 + spread * std::normal_distribution()(generator));
    x[5] = -kInf;
    x[6] = 0x1.234568p-100;
    x[7] = -60.015625 / 2;
    for (const char* op : {"softmax", "log_softmax", "logsumexp", "logcumsumexp"}) {
      Problem problem{op, {real_row(x)}, kFloat32, kFirstDim};
      const std::vector<Reference> whole = solve(problem).real;
      const std::size_t top = std::max_element(x.begin(), x.end()) - x.begin();
      const std::set<std::size_t> some = {0, 5, 6, 4321, top};
      problem.only =
          whole.size() == 1 ? std::vector<std::size_t>{0} : std::vector(some.begin(), some.end());
      const std::vector<Reference> part = solve(problem).real;
      for (const std::size_t i : problem.only) {
        SCOPED_TRACE(std::string(op) + " " + std::to_string(spread) + " " + std::to_string(i));
        ASSERT_EQ(part[i].kind, whole[i].kind);
        EXPECT_EQ(part[i].ulp_exponent, whole[i].ulp_exponent);
        EXPECT_LT(part[i].radius, 0x1p-28);
        EXPECT_NEAR(part[i].nearest - whole[i].nearest + part[i].offset, whole[i].offset,
                    part[i].radius + whole[i].radius + 0x1p-53);
      }
    }
  }
}

}  // namespace
}  // namespace lastbit::oracle
