#include "accuracy/summary.h"

#include <algorithm>
#include <cmath>

namespace lastbit::accuracy {
namespace {

// Bins are 0.01 ULP wide up to 1 ULP, a quarter of an octave up to 2^64, and 16 octaves beyond.
double upper_edge(double ulps) {
  if (ulps <= 1) return std::max(std::ceil(ulps * 100), 1.0) / 100;
  const int octave = std::ilogb(ulps);
  if (octave >= 64) return std::ldexp(1, (octave / 16 + 1) * 16);
  return std::ldexp(std::ceil(std::ldexp(ulps, 2 - octave)), octave - 2);
}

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

}  // namespace

void Summary::add(const Error& error, double input) {
  ++measured;
  if (error.distance == 0) ++correctly_rounded;
  ulp_sum += error.ulps;
  raise_to(max_ulp, error.ulps);
  raise_to(max_budget_share, error.budget_share);
  raise_to(max_distance, error.distance);
  raise_to(max_relative, error.relative);
  ++histogram[upper_edge(error.ulps)];
  if (!std::isnan(input)) raise_to(by_input[bin_centre(input)], error.ulps);
}

void Summary::merge(const Summary& later) {
  for (const auto& [key, witness] : later.witnesses) {
    if (!witnesses.contains(key) || (key == "worst" && later.max_ulp > max_ulp) ||
        (key == "tightest" && later.max_budget_share > max_budget_share)) {
      witnesses[key] = witness;
    }
  }
  if (!budget) budget = later.budget;
  calls += later.calls;
  outputs += later.outputs;
  measured += later.measured;
  correctly_rounded += later.correctly_rounded;
  ulp_sum += later.ulp_sum;
  raise_to(max_ulp, later.max_ulp);
  raise_to(max_budget_share, later.max_budget_share);
  raise_to(max_distance, later.max_distance);
  raise_to(max_relative, later.max_relative);
  for (const auto& [fault, number] : later.faults) faults[fault] += number;
  for (const auto& [edge, number] : later.histogram) histogram[edge] += number;
  for (const auto& [centre, ulps] : later.by_input) raise_to(by_input[centre], ulps);
  examples.insert(examples.end(), later.examples.begin(), later.examples.end());
}

Verdict Summary::verdict() const {
  for (const auto& [fault, number] : faults) {
    if (is_failure(fault, budget.has_value())) return Verdict::failed;
  }
  const bool unsure = calls == 0 || faults.contains(std::string(name(Fault::undecided)));
  return unsure ? Verdict::undecided : Verdict::passed;
}

double Summary::mean_ulp() const {
  return measured == 0 ? 0 : ulp_sum / static_cast<double>(measured);
}

double Summary::quantile_ulp(double share) const {
  std::int64_t below = 0;
  for (const auto& [edge, number] : histogram) {
    below += number;
    if (static_cast<double>(below) >= share * static_cast<double>(measured)) {
      return std::min(edge, max_ulp);
    }
  }
  return 0;
}

}  // namespace lastbit::accuracy
