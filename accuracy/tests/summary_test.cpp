#include "metric/summary.h"

#include <gtest/gtest.h>

#include "metric/verdict.h"

namespace lastbit::accuracy {
namespace {

Summary of_errors(const std::vector<double>& errors, const std::string& family = "") {
  Summary summary;
  summary.calls = 1;
  for (const double ulps : errors) summary.add({ulps, ulps / 2, ulps > 0.5 ? 1.0 : 0.0, 0}, ulps);
  summary.witnesses["worst"].family = family;
  return summary;
}

Summary merged(Summary earlier, const Summary& later) {
  earlier.merge(later);
  return earlier;
}

TEST(Summary, GivesTheStatistics) {
  std::vector<double> errors(198, 0.25);
  errors.insert(errors.end(), {3, 47.5});
  const Summary summary = of_errors(errors);
  EXPECT_EQ(summary.max_ulp, 47.5);
  EXPECT_EQ(summary.mean_ulp(), 0.5);
  EXPECT_EQ(summary.correctly_rounded, 198);
  EXPECT_EQ(summary.quantile_ulp(0.99), 0.25);
  EXPECT_EQ(summary.quantile_ulp(0.995), 3);
  EXPECT_EQ(summary.quantile_ulp(1), 47.5);
}

TEST(Summary, MergesAssociativelyAndKeepsTheFirstWorstCase) {
  const Summary a = of_errors({0.25, 1}, "a");
  const Summary b = of_errors({8}, "b");
  const Summary c = of_errors({8, 0.5}, "c");
  const Summary all = merged(merged(a, b), c);
  EXPECT_EQ(all, merged(a, merged(b, c)));
  EXPECT_EQ(all.witnesses.at("worst").family, "b");
  EXPECT_EQ(all.histogram, of_errors({0.25, 1, 8, 8, 0.5}).histogram);
}

TEST(Summary, PassesOnlyWhatWasChecked) {
  EXPECT_EQ(verdict(Summary()), Verdict::undecided);
  Summary summary = of_errors({0.25});
  EXPECT_EQ(verdict(summary), Verdict::passed);
  summary.count(Fault::undecided);
  EXPECT_EQ(verdict(summary), Verdict::undecided);
  summary.count(Fault::wrong_class);
  EXPECT_EQ(verdict(summary), Verdict::failed);
}

TEST(Summary, AKnownFaultDoesNotMakeUpForWhatItLeftUnchecked) {
  Summary lost = of_errors({0.25});
  lost.count(Fault::crash);
  lost.lost_calls = 3;
  lost.excuse("crash");
  EXPECT_EQ(verdict(lost), Verdict::undecided);
  EXPECT_EQ(unchecked(lost), std::vector<std::string>{"3 cases did not run to the end"});

  Summary thrown = of_errors({});
  thrown.count(Fault::exception);
  thrown.excuse("exception");
  EXPECT_EQ(verdict(thrown), Verdict::undecided);
}

TEST(Summary, AGrossErrorFailsWithoutABudget) {
  for (const Fault fault : {Fault::gross_error, Fault::phase_out_of_range}) {
    Summary summary = of_errors({0.25});
    summary.count(fault);
    EXPECT_EQ(verdict(summary), Verdict::failed);
  }
}

TEST(Summary, AFlushFailsOnlyUnderABudget) {
  Summary summary = of_errors({0.25});
  summary.count(Fault::flushed_subnormal);
  EXPECT_EQ(verdict(summary), Verdict::passed);
  summary.budget = ulp_budget(2, DType::float32);
  EXPECT_EQ(verdict(summary), Verdict::failed);
}

}  // namespace
}  // namespace lastbit::accuracy
