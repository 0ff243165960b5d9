#include "metric/verdict.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.h"
#include "metric/noise.h"

namespace lastbit::accuracy {
namespace {

std::string counted(std::int64_t number, std::string_view noun) {
  return text(number, ' ', noun, number == 1 ? "" : "s");
}

// Where only cancellation lets zeros pass, the other families put the same limit to the test.
bool is_unchecked_by_budget(const Summary& family, const Format& format) {
  const double error_of_zero = std::ldexp(1, format.precision - 1);
  return family.budget &&
         (family.budget->ulps >= error_of_zero || family.budget->noise > kNoiseLimit) &&
         family.nonzero > 0 && family.told_from_zero == 0 && family.faults.empty();
}

}  // namespace

std::string_view name(Verdict verdict) {
  constexpr std::array kNames = {"passed", "failed", "undecided"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

bool is_failure(std::string_view fault, bool has_budget) {
  if (fault == name(Fault::undecided)) return false;
  constexpr std::array kRemarks = {Fault::flushed_subnormal, Fault::wrong_zero_sign,
                                   Fault::gross_error, Fault::shared_overflow};
  return has_budget ||
         std::ranges::none_of(kRemarks, [&](Fault remark) { return fault == name(remark); });
}

std::vector<std::string> unchecked(const Summary& summary) {
  if (summary.calls == 0 && summary.omissions.empty()) return {"no case was run"};
  std::vector<std::string> reasons;
  const auto undecided = summary.faults.find(std::string(name(Fault::undecided)));
  if (undecided != summary.faults.end()) {
    reasons.push_back(counted(undecided->second, "result") + " could not be decided");
  }
  const bool has_faults =
      summary.faults.size() > (summary.has(Fault::gross_error) ? 1U : 0U) || !summary.known.empty();
  const bool zeros_would_pass = summary.told_from_zero == 0 && summary.nonzero > 0;
  if (summary.lost_calls > 0) {
    reasons.push_back(counted(summary.lost_calls, "case") + " did not run to the end");
  } else if (has_faults && summary.told_from_zero == 0 &&
             (summary.nonzero > 0 || summary.measured == 0)) {
    reasons.emplace_back("every output is a fault, or one that zeros would have passed too");
  } else if (zeros_would_pass) {
    reasons.push_back(text("zeros would have passed in place of ",
                           summary.nonzero == 1 ? "the " : "all ",
                           counted(summary.nonzero, "nonzero output"),
                           summary.budget ? "; give a lower budget" : "; give a budget in ULP",
                           ", or inputs whose results cancel or underflow less"));
  }
  reasons.insert(reasons.end(), summary.omissions.begin(), summary.omissions.end());
  return reasons;
}

Verdict verdict(const Summary& summary) {
  for (const auto& [fault, number] : summary.faults) {
    if (is_failure(fault, summary.budget.has_value())) return Verdict::failed;
  }
  return unchecked(summary).empty() ? Verdict::passed : Verdict::undecided;
}

Summary total_of(const std::vector<std::pair<std::string, Summary>>& families, DType dtype) {
  Summary total;
  std::vector<std::string> too_wide;
  for (const auto& [family, summary] : families) {
    total.merge(summary);
    if (is_unchecked_by_budget(summary, format_of(dtype))) too_wide.push_back(family);
  }
  if (total.told_from_zero > 0 && !too_wide.empty()) {
    total.leave_unchecked(
        text("zeros would have passed in place of every nonzero output of ", join(too_wide),
             "; give a lower budget there, and list the outputs beyond it as known failures"));
  }
  return total;
}

}  // namespace lastbit::accuracy
