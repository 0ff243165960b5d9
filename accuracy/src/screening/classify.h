// The inner loops of quick_tally.cpp, compiled for each vector target.
#pragma once

#include <array>

#include "screening/quick_tally.h"

namespace lastbit::accuracy::tally {

// Not a power of two, or a Chunk's arrays would compete for the same cache sets.
inline constexpr std::size_t kChunk = 328;

// An output's code is its bin in Summary's histogram, with these flags, or one of the last two.
// The bins are hundredths up to 1, and then quarters of an octave, which are a double's leading
// bits. An error within a binade is below 2^25.
inline constexpr std::int64_t kBins = 256;
inline constexpr std::int64_t kMisrounded = kBins;
inline constexpr std::int64_t kBeyond = 2 * kBins;
inline constexpr std::int64_t kCancels = 4 * kBins;
inline constexpr std::int64_t kGross = 8 * kBins;
inline constexpr std::int64_t kRightClass = 16 * kBins;
inline constexpr std::int64_t kLeft = kRightClass + 1;
inline constexpr std::int64_t kQuartersOfOne = std::int64_t{1023} * 4;

inline std::int64_t bits(double x) { return std::bit_cast<std::int64_t>(x); }

inline std::int64_t bin_of(double error) {
  const double hundredths = error * 100;
  const double shifted = hundredths + 0x1p52;
  const std::int64_t fine = bits(shifted) - bits(0x1p52) + (shifted - 0x1p52 < hundredths ? 1 : 0);
  const std::int64_t coarse = 101 + ((bits(error) - 1) >> 50) - kQuartersOfOne;
  return error > 1 ? coarse : fine;
}

struct Limits {
  Format format;
  double binade_start;
  double largest;
  double overflow;
  Budget unit;
  Budget tolerance;
  /// The need beyond which an error is gross. Infinite under a budget.
  double gross;
};

// Each array holds 0 for an output that is not measured.
struct Chunk {
  std::array<std::int64_t, kChunk> codes;
  std::array<double, kChunk> errors, shares, needs, relatives, distances, over_noises;
  // Counts of measured outputs.
  std::int64_t nonzero, told_from_zero, cancelling, noisy;
};

/// Fills the chunk for up to kChunk outputs. One whose noise is NaN is left.
void classify(const double* outputs, const oracle::Estimate<double>* estimates,
              const double* noises, std::size_t count, const Limits& limits, Chunk& chunk);

/// Of values that are not negative.
double greatest(const double* values, std::size_t count);

}  // namespace lastbit::accuracy::tally
