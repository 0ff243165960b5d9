#include <algorithm>
#include <array>

#include "json.h"

namespace lastbit::accuracy {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Budget, ulps, scale_factor, allows_conventions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Example, label, input, expected, got, fault)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Chart, title, x_label, y_label, columns, rows, extent, labels,
                                   ulps, remarks, expected, got)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Summary, calls, outputs, measured, correctly_rounded, ulp_sum,
                                   max_ulp, max_budget_share, max_distance, max_relative, faults,
                                   histogram, by_input, witnesses, examples, screened, ulps_needed,
                                   known, conventions, charts, lost_calls, nonzero, told_from_zero,
                                   needed_sum, needed_histogram)

std::string to_json(const Summary& summary) {
  constexpr std::array kVerdicts = {"passed", "failed", "undecided"};
  nlohmann::json json = summary;
  json["budget"] = summary.budget ? nlohmann::json(*summary.budget) : nlohmann::json();
  // Derived here, so that readers of the files need no arithmetic of their own.
  json["verdict"] = kVerdicts.at(static_cast<std::size_t>(summary.verdict()));
  json["unchecked"] = summary.unchecked();
  json["mean_ulp"] = summary.mean_ulp();
  json["p99_ulp"] = summary.quantile_ulp(0.99);
  json["mean_needed"] = summary.needed_sum / std::max(static_cast<double>(summary.measured), 1.0);
  json["p99_needed"] = summary.quantile_needed(0.99);
  return dump(json);
}

Witness witness_from_json(const std::string& json) { return nlohmann::json::parse(json); }

Summary summary_from_json(const std::string& json) {
  const auto parsed = nlohmann::json::parse(json);
  auto summary = parsed.get<Summary>();
  if (!parsed.at("budget").is_null()) summary.budget = parsed.at("budget").get<Budget>();
  return summary;
}

}  // namespace lastbit::accuracy
