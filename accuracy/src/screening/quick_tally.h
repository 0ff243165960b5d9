// The common cases of metric.h and Summary::add(), in vector code, for formats of up to 32 bits.
// Their ULPs, and their values in ULP, are then all normal doubles.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <span>
#include <vector>

#include "metric/summary.h"
#include "oracle/screen.h"

namespace lastbit::accuracy {

/// A finite estimate in units of its own ULP. There are no branches, so that loops vectorise.
struct InUlps {
  std::int64_t exponent;
  double per_ulp;
  double value;
  double nearest;
  double radius;

  static InUlps of(double estimate, double error_bound, const Format& format) {
    const std::int64_t field = std::bit_cast<std::int64_t>(std::fabs(estimate)) >> 52;
    const std::int64_t place =
        std::max<std::int64_t>(field - 1023, format.min_exponent) - format.precision + 1;
    const auto scale = std::bit_cast<double>(static_cast<std::uint64_t>(1023 - place) << 52);
    const double scaled = estimate * scale;
    return {place, scale, scaled, (scaled + 0x1.8p52) - 0x1.8p52, error_bound * scale};
  }

  /// Whether it cannot settle the rounding, or the ULP in which a wrong result is measured.
  /// `binade_start` is 2^(precision - 1).
  [[nodiscard]] bool is_doubtful(double got, double binade_start) const {
    const double offset = std::fabs(value - nearest);
    const double size = std::fabs(nearest);
    const bool is_at_power =
        (offset <= radius) & ((size == binade_start) | (size == 2 * binade_start));
    return (radius != 0) & ((offset + radius >= 0.5) | (radius > 0x1p-16) |
                            (is_at_power & (got * per_ulp != nearest)));
  }
};

struct QuickTally {
  /// The outputs that need the full metric, or MPFR, and are not in the summary.
  std::vector<std::size_t> left;
  /// By a witness's key: the extremes that beat the summary's, and the first of each fault.
  std::map<std::string, std::size_t> notable;
};

/// Adds to the summary all but its count of outputs, and its witnesses. `noises` may be empty
/// under a budget that is not in noise.
QuickTally tally_quickly(std::span<const double> got,
                         std::span<const oracle::Estimate<double>> estimates,
                         std::span<const oracle::Noise> noises, const Format& format,
                         Summary& summary);

}  // namespace lastbit::accuracy
