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

TEST(Summary, AnErrorBeyondItsNoiseFailsWithoutABudget) {
  for (const Fault fault : {Fault::over_noise, Fault::rms_over_noise, Fault::phase_out_of_range}) {
    Summary summary = of_errors({0.25});
    summary.count(fault);
    EXPECT_EQ(verdict(summary), Verdict::failed);
  }
}

TEST(Summary, ManyErrorsThatEachPassFailTogether) {
  const auto faults = [](int count, double over_noise, int exact_zeros) {
    Summary summary = Summary::of_call({});
    const auto keep = [&](std::string_view key, bool) { summary.witnesses[std::string(key)]; };
    const Grade each{.error = Error{1, 0, 1, 0, 1, over_noise}, .is_nonzero = true};
    for (int i = 0; i < count; ++i) summary.add(each, 0, keep);
    for (int i = 0; i < exact_zeros; ++i) summary.add(Grade{.error = Error{}}, 0, keep);
    summary.judge_as_a_whole();
    return summary.faults.size();
  };
  EXPECT_EQ(faults(1, 11, 0), 0);
  EXPECT_EQ(faults(100, 4.7, 0), 0);
  EXPECT_EQ(faults(100, 4.9, 0), 1);
  EXPECT_EQ(faults(100, 4.9, 10'000), 1);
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
