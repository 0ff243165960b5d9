#include "metric/metric.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

namespace lastbit::accuracy {
namespace {

using oracle::kFloat32;
using oracle::Reference;
using Kind = Reference::Kind;

constexpr double kLargest = 0x1.fffffep127;
constexpr double kPi32 = 0x1.921fb6p1;
const Rules kRules{kFloat32, Budget{0.51, 0x1p-45}};

// The float32 reference for an exact result that a double holds.
Reference exactly(double r, double scale = 0) {
  const int exponent = (r == 0 ? -126 : std::max(std::ilogb(r), -126)) - 23;
  const double units = std::ldexp(r, -exponent);
  return {Kind::finite, exponent, std::nearbyint(units), units - std::nearbyint(units), 0, scale};
}

Reference with_noise(double r, double deviation, bool overflows = false) {
  Reference reference = exactly(r);
  reference.noise = {deviation, overflows};
  return reference;
}

double ulps(double got, double r, const Rules& rules = kRules) {
  return grade(got, exactly(r), rules).error.value().ulps;
}

std::optional<Fault> fault(double got, double r, const Rules& rules = kRules) {
  return grade(got, exactly(r), rules).fault;
}

TEST(Metric, TheUlpIsTheExactResultsOnBothSidesOfAPowerOfTwo) {
  EXPECT_EQ(ulps(1 + 0x1p-23, 1), 1);
  EXPECT_EQ(ulps(1 - 0x1p-24, 1), 0.5);
  EXPECT_EQ(ulps(1, 1 - 0x1p-26), 0.25);
  EXPECT_EQ(ulps(1 + 0x1p-23, 1 - 0x1p-26), 2.25);
}

TEST(Metric, HalfAnUlpBelowAPowerOfTwoIsNotCorrectlyRounded) {
  EXPECT_EQ(grade(1 - 0x1p-24, exactly(1), kRules).error.value().distance, 1);
  EXPECT_EQ(grade(1, exactly(1 - 0x1p-26), kRules).error.value().distance, 0);
}

TEST(Metric, SubnormalsAndZeroShareTheLeastUlp) {
  EXPECT_EQ(ulps(0x1p-149, 0), 1);
  EXPECT_EQ(ulps(0, 0x1p-151), 0.25);
  EXPECT_EQ(ulps(-0x1p-149, 0x1p-149), 2);
  EXPECT_EQ(ulps(0x1p-126, 0x1p-126 - 0x1p-150), 0.5);
  EXPECT_EQ(grade(-0x1p-149, exactly(0x1p-148), kRules).error.value().distance, 3);
}

TEST(Metric, AFlushIsCountedApart) {
  const Grade flushed = grade(0, exactly(0x1p-130), kRules);
  EXPECT_EQ(flushed.fault, Fault::flushed_subnormal);
  EXPECT_FALSE(flushed.error);
  EXPECT_EQ(fault(0, 0x1p-139, {kFloat32, Budget{1000, 0}}), Fault::flushed_subnormal);
  EXPECT_EQ(fault(0, 0x1p-150), std::nullopt);
  EXPECT_EQ(fault(0, 0x1p-126), Fault::over_budget);
}

TEST(Metric, AFlushWithinTheBudgetIsAnErrorLikeAnyOther) {
  const Grade flushed = grade(0, exactly(0x1p-140), {kFloat32, Budget{1000, 0}});
  EXPECT_EQ(flushed.fault, std::nullopt);
  EXPECT_EQ(flushed.error.value().ulps, 512);
}

TEST(Metric, AnOutputIsToldFromZeroOnlyIfItPassesWhereZeroWouldNot) {
  const auto is_told = [](double got, const Reference& reference, double ulps) {
    return grade(got, reference, {kFloat32, ulp_budget(ulps, DType::float32)}).is_told_from_zero;
  };
  EXPECT_TRUE(is_told(1, exactly(1), 0x1p23 - 1));
  EXPECT_FALSE(is_told(1, exactly(1), 0x1p23));
  EXPECT_FALSE(is_told(2, exactly(1), 1));
  EXPECT_FALSE(is_told(0x1p-30, exactly(0x1p-30, 1), 1));
  EXPECT_TRUE(grade(NAN, exactly(1), kRules).is_nonzero);
  EXPECT_FALSE(grade(0, exactly(0x1p-151), kRules).is_nonzero);
}

TEST(Metric, AnInfinityIsRightWhereTheResultRoundsToIt) {
  const double threshold = kLargest + 0x1p103;
  EXPECT_EQ(fault(INFINITY, threshold), std::nullopt);
  EXPECT_EQ(fault(INFINITY, 1e60), std::nullopt);
  EXPECT_EQ(fault(-INFINITY, 1e60), Fault::wrong_class);
  EXPECT_EQ(fault(kLargest, 1e60), Fault::wrong_class);
  EXPECT_EQ(ulps(kLargest, threshold), 0.5);
}

TEST(Metric, OtherwiseAnInfinityStandsForTheNextPowerOfTwo) {
  EXPECT_EQ(ulps(INFINITY, kLargest, {kFloat32, Budget{1, 0}}), 1);
  EXPECT_EQ(fault(INFINITY, kLargest), Fault::wrong_class);
  EXPECT_EQ(fault(INFINITY, 89, {kFloat32, {}}), Fault::wrong_class);
}

TEST(Metric, NonFiniteResultsMustMatchInClass) {
  EXPECT_EQ(grade(NAN, {.kind = Kind::nan}, kRules).fault, std::nullopt);
  EXPECT_EQ(grade(-INFINITY, {.kind = Kind::minus_infinity}, kRules).fault, std::nullopt);
  EXPECT_EQ(grade(INFINITY, {.kind = Kind::nan}, kRules).fault, Fault::wrong_class);
  EXPECT_EQ(grade(kLargest, {.kind = Kind::plus_infinity}, kRules).fault, Fault::wrong_class);
  EXPECT_EQ(fault(NAN, 1), Fault::wrong_class);
}

TEST(Metric, TheScaleWidensTheBudgetButNotTheError) {
  const Grade cancelled = grade(0x1p-30 + 0x1p-46, exactly(0x1p-30, 1), kRules);
  EXPECT_EQ(cancelled.fault, std::nullopt);
  EXPECT_EQ(cancelled.error.value().ulps, 128);
  EXPECT_DOUBLE_EQ(cancelled.error.value().budget_share, 128 / 256.51);
  EXPECT_EQ(grade(0x1p-30 + 0x1p-44, exactly(0x1p-30, 1), kRules).fault, Fault::over_budget);
}

TEST(Metric, WhatCannotBeDecidedDoesNotPass) {
  EXPECT_EQ(grade(1, Reference{}, kRules).fault, Fault::undecided);
  Reference borderline = exactly(1);
  borderline.radius = 0x1p-21;
  EXPECT_EQ(grade(1 + 0x1p-23, borderline, {kFloat32, Budget{1, 0}}).fault, Fault::undecided);
}

TEST(Metric, TheSignOfZeroCountsOnlyWhereTheContractFixesIt) {
  Rules pointwise = kRules;
  pointwise.has_signed_zeros = true;
  EXPECT_EQ(fault(-0.0, 1e-60, pointwise), Fault::wrong_zero_sign);
  EXPECT_EQ(fault(-0.0, -1e-60, pointwise), std::nullopt);
  EXPECT_EQ(fault(-0.0, 1e-60), std::nullopt);
}

TEST(Metric, PhasesAreGradedModuloATurnAndMustBePrincipal) {
  Rules phase = kRules;
  phase.is_phase = true;
  EXPECT_NEAR(ulps(-kPi32, std::numbers::pi, phase), (kPi32 - std::numbers::pi) * 0x1p22, 1e-8);
  EXPECT_EQ(fault(-kPi32, std::numbers::pi, phase), std::nullopt);
  EXPECT_EQ(fault(kPi32 + 0x1p-22, std::numbers::pi, phase), Fault::phase_out_of_range);
  EXPECT_EQ(fault(-3, 3, phase), Fault::over_budget);
}

TEST(Metric, AnotherChoiceFailsOnlyTheContract) {
  const Reference chosen{.kind = Kind::nan, .convention = Convention::infinite_logit};
  EXPECT_EQ(grade(1, chosen, kRules).fault, Fault::wrong_class);
  for (const auto& budget : {std::optional<Budget>(), {ulp_budget(1, DType::float32)}}) {
    EXPECT_EQ(grade(1, chosen, {kFloat32, budget}).fault, std::nullopt);
    EXPECT_EQ(grade(1, chosen, {kFloat32, budget}).convention, Convention::infinite_logit);
    EXPECT_EQ(grade(NAN, chosen, {kFloat32, budget}).convention, Convention::none);
  }
}

TEST(Metric, AnUnwrappedPhaseIsAConventionOnlyIfItIsRight) {
  const Rules phase{kFloat32, ulp_budget(1, DType::float32), false, true};
  const Reference wrapped = exactly(7 - 2 * std::numbers::pi);
  EXPECT_EQ(grade(7, wrapped, phase).convention, Convention::unwrapped_phase);
  EXPECT_EQ(grade(7 + 0x1p-20, wrapped, phase).fault, Fault::phase_out_of_range);
}

TEST(Metric, WithoutABudgetAnErrorMayBeSixteenTimesItsNoise) {
  const Grade within = grade(1 + 0x1p-18, with_noise(1, 0x1p-22), {kFloat32, {}});
  EXPECT_EQ(within.fault, std::nullopt);
  EXPECT_EQ(within.error.value().over_noise, 16);
  EXPECT_TRUE(within.is_told_from_zero);
  const double further = 1 + 0x1p-18 + 0x1p-23;
  EXPECT_EQ(grade(further, with_noise(1, 0x1p-22), {kFloat32, {}}).fault, Fault::over_noise);
  EXPECT_EQ(grade(further, with_noise(1, 0x1p-22), {kFloat32, noise_budget(17)}).fault,
            std::nullopt);
  EXPECT_EQ(grade(further, with_noise(1, 0x1p-22), {kFloat32, noise_budget(2)}).fault,
            Fault::over_budget);
}

TEST(Metric, LosingHalfTheBitsWithinTheNoiseIsGrossUnlessTheyCancelled) {
  Reference reference = with_noise(1, 0x1p-3);
  const double gross = 1 + 0x1p-11 + 0x1p-23;
  EXPECT_EQ(grade(1 + 0x1p-11, reference, {kFloat32, {}}).fault, std::nullopt);
  EXPECT_EQ(grade(gross, reference, {kFloat32, {}}).fault, Fault::gross_error);
  EXPECT_FALSE(grade(1, reference, {kFloat32, {}}).is_told_from_zero);
  reference.scale = 30;
  const Grade cancelled = grade(1 + 0x1p-10, reference, {kFloat32, {}});
  EXPECT_EQ(cancelled.fault, std::nullopt);
  EXPECT_EQ(cancelled.error.value().ulps_needed, 512);
}

TEST(Metric, WhereTheUsualFormulaOverflowsNothingIsChecked) {
  const Reference reference = with_noise(1, 0x1p-24, true);
  for (const double got : {double(INFINITY), double(NAN), 0.0}) {
    EXPECT_EQ(grade(got, reference, {kFloat32, {}}).fault, Fault::shared_overflow);
  }
  EXPECT_FALSE(grade(1, reference, {kFloat32, {}}).is_told_from_zero);
  EXPECT_EQ(grade(INFINITY, reference, kRules).fault, Fault::wrong_class);
}

TEST(Metric, AnErrorThatSaturatesIsStillComparedWithItsNoise) {
  Reference zero{Kind::finite, -1074};
  zero.noise.deviation = 1;
  EXPECT_EQ(grade(17, zero, {oracle::kFloat64, {}}).fault, Fault::over_noise);
  EXPECT_NE(grade(15, zero, {oracle::kFloat64, {}}).fault, Fault::over_noise);
}

TEST(Metric, RelativeErrorShowsWhatUlpUnderstates) {
  const Reference thousand{Kind::finite, 2, 250};
  const Error error = grade(256, thousand, {oracle::kBFloat16, {}}).error.value();
  EXPECT_EQ(error.ulps, 186);
  EXPECT_DOUBLE_EQ(error.relative, 0.744);
}

TEST(Metric, ErrorsTooLargeForADoubleSaturate) {
  const Reference zero{Kind::finite, -1074};
  EXPECT_EQ(grade(1e300, zero, {oracle::kFloat64, {}}).error.value().ulps, kLargestError);
}

TEST(Budgets, AllowSumsNothingForCancellation) {
  for (const char* op : {"sum", "mean", "cumsum", "segment_reduce"}) {
    for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32, DType::float64}) {
      EXPECT_EQ(contract_budget(op, dtype).ulps, dtype == DType::float64 ? 1 : 0.51);
      EXPECT_EQ(contract_budget(op, dtype).scale_factor, 0);
    }
  }
}

TEST(Budgets, AreThoseOfTheContract) {
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32, DType::complex64}) {
    EXPECT_EQ(contract_budget("logsumexp", dtype).ulps, 0.51);
    EXPECT_EQ(contract_budget("logsumexp", dtype).scale_factor, 0x1p-45);
  }
  EXPECT_EQ(contract_budget("logsumexp", DType::float64).ulps, 1);
  EXPECT_EQ(contract_budget("logsumexp", DType::float64).scale_factor, 0x1p-56);
  EXPECT_EQ(contract_budget("logsumexp", DType::complex128).ulps, 1);
  EXPECT_EQ(contract_budget("logsumexp", DType::complex128).scale_factor, 0x1p-50);
  EXPECT_EQ(ulp_budget(4, DType::float32).scale_factor, 0x1p-22);
  EXPECT_EQ(ulp_budget(4, DType::float16).scale_factor, 0x1p-22);
  EXPECT_EQ(ulp_budget(4, DType::bfloat16).scale_factor, 0x1p-22);
  EXPECT_EQ(ulp_budget(4, DType::float64).scale_factor, 0x1p-51);
  EXPECT_THROW(ulp_budget(NAN, DType::float32), std::invalid_argument);
}

}  // namespace
}  // namespace lastbit::accuracy
