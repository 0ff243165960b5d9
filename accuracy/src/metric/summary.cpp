#include "metric/summary.h"

#include <algorithm>
#include <cmath>

#include "metric/noise.h"

namespace lastbit::accuracy {
namespace {

// Four bins to an octave. Smaller magnitudes share the bin at 0, and larger ones the last.
double bin_centre(double input) {
  const double limit = std::ldexp(1, kInputOctaves);
  const double size = std::min(std::fabs(input), limit);
  if (size < 1 / limit) return 0;
  const int octave = std::ilogb(size);
  return std::copysign(std::ldexp(std::floor(std::ldexp(size, 2 - octave)) + 0.5, octave - 2),
                       input);
}

void raise_to(double& most, double value) { most = std::max(most, value); }

// The upper edge of the bin in which the running count reaches `rank`.
double edge_at(const std::map<double, std::int64_t>& histogram, double rank) {
  std::int64_t below = 0;
  for (const auto& [edge, number] : histogram) {
    below += number;
    if (static_cast<double>(below) >= rank) return edge;
  }
  return 0;
}

}  // namespace

// Bins are 0.01 ULP wide up to 1 ULP, a quarter of an octave up to 2^64, and 16 octaves beyond.
double histogram_edge(double ulps) {
  if (ulps <= 1) return std::max(std::ceil(ulps * 100), 1.0) / 100;
  const int octave = std::ilogb(ulps);
  if (octave >= 64) return std::ldexp(1, (octave / 16 + 1) * 16);
  return std::ldexp(std::ceil(std::ldexp(ulps, 2 - octave)), octave - 2);
}

Summary Summary::of_call(const std::optional<Budget>& budget) {
  Summary summary;
  summary.budget = budget;
  summary.calls = 1;
  return summary;
}

void Summary::add(const Error& error, double input) {
  ++measured;
  if (error.distance == 0) ++correctly_rounded;
  ulp_sum += error.ulps;
  raise_to(max_ulp, error.ulps);
  raise_to(max_budget_share, error.budget_share);
  raise_to(max_distance, error.distance);
  raise_to(max_relative, error.relative);
  raise_to(ulps_needed, error.ulps_needed);
  ++histogram[histogram_edge(error.ulps)];
  needed_sum += error.ulps_needed;
  ++needed_histogram[histogram_edge(error.ulps_needed)];
  raise_to(max_over_noise, error.over_noise);
  if (!std::isnan(input)) raise_to(by_input[bin_centre(input)], error.ulps);
}

void Summary::judge_as_a_whole() {
  if (budget || noisy == 0 || has(Fault::over_noise)) return;
  if (rms_over_noise() <= rms_limit(static_cast<double>(noisy))) return;
  count(Fault::rms_over_noise);
  Witness& witness = witnesses[std::string(name(Fault::rms_over_noise))];
  witness = witnesses.at("noisiest");
  witness.rms_over_noise = rms_over_noise();
}

std::string Summary::key_to_show(const std::string& kind) const {
  if (kind == name(Fault::over_noise)) return "noisiest";
  // The grossest error may be one that fails.
  const bool is_gross = kind == name(Fault::gross_error) && !has(Fault::over_noise);
  return is_gross || kind == name(Fault::over_budget) ? "tightest" : kind;
}

double Summary::size_of(std::string_view key) const {
  return key == "worst" ? max_ulp : key == "noisiest" ? max_over_noise : tightness();
}

bool Summary::takes_witness(std::string_view key, const Summary& later) const {
  return !witnesses.contains(std::string(key)) || is_outdone(key, later);
}

bool Summary::is_outdone(std::string_view key, const Summary& later) const {
  return is_extreme(key) && later.size_of(key) > size_of(key);
}

bool Summary::lost_its_process() const {
  return std::ranges::any_of(
      faults, [](const auto& each) { return ends_process(parse_fault(each.first)); });
}

void Summary::attribute_to(const std::string& family, std::int64_t case_index) {
  for (auto& [key, witness] : witnesses) {
    witness.family = family;
    witness.case_index = case_index;
  }
}

void Summary::excuse(const std::string& fault) {
  if (const auto entry = faults.extract(fault)) known[fault] += entry.mapped();
}

void Summary::leave_unchecked(const std::string& reason) {
  if (std::ranges::count(omissions, reason) == 0) omissions.push_back(reason);
}

void Summary::merge(const Summary& later) {
  for (const auto& [key, witness] : later.witnesses) {
    if (takes_witness(key, later)) witnesses[key] = witness;
  }
  // A budget file may give each family its own. The total shows the widest in either unit.
  if (later.budget) {
    const double noise = std::max(later.budget->noise, budget ? budget->noise : 0);
    if (!budget || later.budget->ulps > budget->ulps) budget = later.budget;
    budget->noise = noise;
  }
  screened += later.screened;
  calls += later.calls;
  lost_calls += later.lost_calls;
  nonzero += later.nonzero;
  told_from_zero += later.told_from_zero;
  outputs += later.outputs;
  measured += later.measured;
  correctly_rounded += later.correctly_rounded;
  ulp_sum += later.ulp_sum;
  needed_sum += later.needed_sum;
  noise_squares += later.noise_squares;
  noisy += later.noisy;
  raise_to(max_over_noise, later.max_over_noise);
  raise_to(max_ulp, later.max_ulp);
  raise_to(max_budget_share, later.max_budget_share);
  raise_to(max_distance, later.max_distance);
  raise_to(max_relative, later.max_relative);
  raise_to(ulps_needed, later.ulps_needed);
  for (const auto& [fault, number] : later.faults) faults[fault] += number;
  for (const auto& [fault, number] : later.known) known[fault] += number;
  for (const auto& [convention, number] : later.conventions) conventions[convention] += number;
  for (const auto& [edge, number] : later.histogram) histogram[edge] += number;
  for (const auto& [edge, number] : later.needed_histogram) needed_histogram[edge] += number;
  for (const auto& [centre, ulps] : later.by_input) raise_to(by_input[centre], ulps);
  examples.insert(examples.end(), later.examples.begin(), later.examples.end());
  charts.insert(charts.end(), later.charts.begin(), later.charts.end());
  for (const std::string& reason : later.omissions) leave_unchecked(reason);
}

double Summary::mean_ulp() const {
  return measured == 0 ? 0 : ulp_sum / static_cast<double>(measured);
}

double Summary::rms_over_noise() const {
  return noisy == 0 ? 0 : std::sqrt(noise_squares / static_cast<double>(noisy));
}

double Summary::quantile_ulp(double share) const {
  return std::min(edge_at(histogram, share * static_cast<double>(measured)), max_ulp);
}

double Summary::quantile_needed(double share) const {
  return std::min(edge_at(needed_histogram, share * static_cast<double>(measured)), ulps_needed);
}

}  // namespace lastbit::accuracy
