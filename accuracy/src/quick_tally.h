// The common cases of metric.h and Summary::add(), in a few nanoseconds, for formats of up to 32
// bits. Their ULPs, and their values in ULP, are then all normal doubles.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>

#include "accuracy/summary.h"
#include "oracle/screen.h"

namespace lastbit::accuracy {

/// An estimate in units of its own ULP.
struct InUlps {
  int exponent;
  double per_ulp;
  double value;
  double nearest;
  double radius;

  /// The estimate is finite.
  InUlps(const oracle::Estimate<double>& estimate, const Format& format) {
    const int binade = static_cast<int>(std::bit_cast<std::uint64_t>(estimate.value) >> 52 & 0x7ff);
    exponent = std::max(binade - 1023, format.min_exponent) - format.precision + 1;
    per_ulp = std::bit_cast<double>(static_cast<std::uint64_t>(1023 - exponent) << 52);
    value = estimate.value * per_ulp;
    nearest = (value + 0x1.8p52) - 0x1.8p52;
    radius = estimate.radius * per_ulp;
  }
};

class QuickTally {
 public:
  /// Continues from the summary's maxima.
  QuickTally(const Format& format, const Summary& summary)
      : format_(format),
        binade_start_(std::ldexp(1, format.precision - 1)),
        largest_(largest(format)),
        overflow_(std::ldexp(1, format.max_exponent + 1)),
        roundoff_(std::ldexp(1, -format.precision)),
        limit_(tolerance(summary.budget, format)),
        has_budget_(summary.budget.has_value()),
        max_ulp_(summary.measured == 0 ? -1 : summary.max_ulp),
        max_tightness_(summary.tightness()) {}

  /// The outputs with the largest error and tightness, if they beat the summary's, and the first
  /// that is beyond the limit.
  std::optional<std::size_t> worst, tightest, first_beyond;

  /// Whether the estimate cannot settle the rounding, or the ULP in which a wrong result is
  /// measured.
  [[nodiscard]] bool is_doubtful(const InUlps& exact, double got) const {
    const double offset = std::fabs(exact.value - exact.nearest);
    if (exact.radius == 0) return false;
    if (offset + exact.radius >= 0.5 || exact.radius > 0x1p-16) return true;
    const double size = std::fabs(exact.nearest);
    return offset <= exact.radius && got * exact.per_ulp != exact.nearest &&
           (size == binade_start_ || size == 2 * binade_start_);
  }

  /// Returns false, having done nothing, for an output that needs the full metric or MPFR.
  bool add(std::size_t index, double got, const oracle::Estimate<double>& estimate) {
    if (!(std::fabs(estimate.value) < largest_ && std::fabs(got) <= largest_)) {
      if (!estimate.is_known()) return false;
      if (std::isnan(got)) return std::isnan(estimate.value);
      return std::isinf(got) && (got > 0 ? estimate.value : -estimate.value) > overflow_;
    }
    const InUlps exact(estimate, format_);
    const double units = got * exact.per_ulp;
    if (is_doubtful(exact, got) || std::signbit(got) != std::signbit(estimate.value)) return false;
    const double distance = std::fabs(units - exact.nearest);
    if (distance != 0 && !counts_in_steps(units, exact)) return false;

    const double error = std::fabs(units - exact.value);
    const double cancelled = estimate.scale * exact.per_ulp;
    const double allowed = limit_.ulps + limit_.scale_factor * cancelled;
    if (error + exact.radius > allowed) {
      if (error - exact.radius <= allowed) return false;
      if (beyond_++ == 0) first_beyond = index;
    }
    record(index, error, distance, exact, cancelled, allowed);
    return true;
  }

  /// Adds all but the witnesses.
  void add_to(Summary& summary) const {
    summary.measured += measured_;
    summary.correctly_rounded += measured_ - misrounded_;
    summary.ulp_sum += ulp_sum_;
    summary.max_ulp = std::max(summary.max_ulp, max_ulp_);
    summary.max_distance = std::max(summary.max_distance, max_distance_);
    summary.max_relative = std::max(summary.max_relative, max_relative_);
    summary.ulps_needed = std::max(summary.ulps_needed, max_needed_);
    if (has_budget_) summary.max_budget_share = std::max(summary.max_budget_share, max_tightness_);
    if (beyond_ > 0) summary.count(fault_beyond(), beyond_);
    for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
      if (bins_[bin] > 0) summary.histogram[histogram_edge(inside(bin))] += bins_[bin];
    }
  }

  [[nodiscard]] Fault fault_beyond() const {
    return has_budget_ ? Fault::over_budget : Fault::gross_error;
  }

 private:
  // Summary's bins: hundredths up to 1, then quarters of an octave, which are a double's leading
  // bits. An error within a binade is below 2^25.
  static constexpr std::uint64_t kQuartersOfOne = std::uint64_t{1023} * 4;

  static std::size_t bin_of(double error) {
    if (error > 1) return 101 + ((std::bit_cast<std::uint64_t>(error) - 1) >> 50) - kQuartersOfOne;
    const double hundredths = error * 100;
    const auto whole = static_cast<std::int64_t>(hundredths);
    return whole + (static_cast<double>(whole) < hundredths ? 1 : 0);
  }

  static double inside(std::size_t bin) {
    if (bin <= 100) return (static_cast<double>(bin) - 0.5) / 100;
    return std::bit_cast<double>((bin - 100 + kQuartersOfOne) << 50);
  }

  // Whether the format's values from `units` to the exact result are one ULP apart, and it is no
  // flush.
  [[nodiscard]] bool counts_in_steps(double units, const InUlps& exact) const {
    const double size = std::fabs(units);
    const bool is_lowest = exact.exponent == format_.min_exponent - format_.precision + 1;
    return size <= 2 * binade_start_ && size >= (is_lowest ? 1 : binade_start_);
  }

  void record(std::size_t index, double error, double distance, const InUlps& exact,
              double cancelled, double allowed) {
    ++measured_;
    ++bins_[bin_of(error)];
    ulp_sum_ += error;
    misrounded_ += distance != 0 ? 1 : 0;
    max_distance_ = std::max(max_distance_, distance);
    if (error > max_ulp_) {
      max_ulp_ = error;
      worst = index;
    }
    // Products in place of divisions, since new maxima are rare.
    const double size = std::fabs(exact.value);
    if (error > max_relative_ * size && std::fabs(exact.nearest) >= binade_start_) {
      max_relative_ = error / size;
    }
    const double unit = 1 + roundoff_ * cancelled;
    if (error > max_needed_ * unit) max_needed_ = error / unit;
    if (const double scale = has_budget_ ? allowed : unit; error > max_tightness_ * scale) {
      max_tightness_ = std::min(error / scale, kLargestError);
      tightest = index;
    }
  }

  Format format_;
  double binade_start_;
  double largest_;
  double overflow_;
  double roundoff_;
  Budget limit_;
  bool has_budget_;

  std::int64_t measured_ = 0;
  std::int64_t misrounded_ = 0;
  std::int64_t beyond_ = 0;
  double ulp_sum_ = 0;
  double max_ulp_;
  double max_tightness_;
  double max_needed_ = 0;
  double max_distance_ = 0;
  double max_relative_ = 0;
  std::array<std::int64_t, 101 + 4 * 26> bins_{};
};

}  // namespace lastbit::accuracy
