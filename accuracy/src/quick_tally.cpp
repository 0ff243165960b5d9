#include "quick_tally.h"

#include <array>

#ifdef LASTBIT_X86
#define LASTBIT_FOR_EACH_TARGET __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define LASTBIT_FOR_EACH_TARGET
#endif

namespace lastbit::accuracy {
namespace {

// Not a power of two, or a Chunk's arrays would compete for the same cache sets.
constexpr std::size_t kChunk = 328;

// An output's code is its bin in Summary's histogram, with these flags, or one of the last two.
// The bins are hundredths up to 1, and then quarters of an octave, which are a double's leading
// bits. An error within a binade is below 2^25.
constexpr std::int64_t kBins = 256;
constexpr std::int64_t kMisrounded = kBins;
constexpr std::int64_t kBeyond = 2 * kBins;
constexpr std::int64_t kCancels = 4 * kBins;
constexpr std::int64_t kRightClass = 8 * kBins;
constexpr std::int64_t kLeft = kRightClass + 1;
constexpr std::int64_t kQuartersOfOne = std::int64_t{1023} * 4;

std::int64_t bits(double x) { return std::bit_cast<std::int64_t>(x); }

std::int64_t bin_of(double error) {
  const double hundredths = error * 100;
  const double shifted = hundredths + 0x1p52;
  const std::int64_t fine = bits(shifted) - bits(0x1p52) + (shifted - 0x1p52 < hundredths ? 1 : 0);
  const std::int64_t coarse = 101 + ((bits(error) - 1) >> 50) - kQuartersOfOne;
  return error > 1 ? coarse : fine;
}

double error_in(std::int64_t bin) {
  if (bin <= 100) return (static_cast<double>(bin) - 0.5) / 100;
  return std::bit_cast<double>((bin - 100 + kQuartersOfOne) << 50);
}

struct Limits {
  Format format;
  double binade_start;
  double largest;
  double overflow;
  double roundoff;
  Budget tolerance;
};

// Each array holds 0 for an output that is not measured.
struct Chunk {
  std::array<std::int64_t, kChunk> codes;
  std::array<double, kChunk> errors, shares, needs, relatives, distances;
  // Counts of measured outputs.
  std::int64_t nonzero, told_from_zero, cancelling;
};

LASTBIT_FOR_EACH_TARGET void classify(const double* __restrict outputs,
                                      const oracle::Estimate<double>* __restrict estimates,
                                      std::size_t count, const Limits limits,
                                      Chunk* __restrict chunk) {
  const std::int64_t lowest = limits.format.min_exponent - limits.format.precision + 1;
  std::int64_t nonzero = 0;
  std::int64_t told_from_zero = 0;
  std::int64_t cancelling = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double got = outputs[i];
    const double value = estimates[i].value;
    const double radius = estimates[i].radius;
    const auto exact = InUlps::of(value, radius, limits.format);
    const double units = got * exact.per_ulp;
    const double distance = std::fabs(units - exact.nearest);
    const double error = std::fabs(units - exact.value);
    const double cancelled = estimates[i].scale * exact.per_ulp;
    const double allowed = limits.tolerance.ulps + limits.tolerance.scale_factor * cancelled;

    const bool is_finite = (std::fabs(value) < limits.largest) & (std::fabs(got) <= limits.largest);
    const bool has_one_sign = (bits(got) ^ bits(value)) >= 0;
    // The format's values between the two are one ULP apart, and `got` is no flush.
    const double least = exact.exponent == lowest ? 1 : limits.binade_start;
    const bool is_near = (distance == 0) | ((std::fabs(units) >= least) &
                                            (std::fabs(units) <= 2 * limits.binade_start));
    const bool is_beyond = error - exact.radius > allowed;
    const bool is_measured = is_finite & has_one_sign & is_near &
                             !exact.is_doubtful(got, limits.binade_start) &
                             (is_beyond | (error + exact.radius <= allowed));
    const bool both_nan = (got != got) & (value != value);
    const bool both_overflow =
        has_one_sign & (std::fabs(got) > limits.largest) & (std::fabs(value) > limits.overflow);
    const bool is_right_class =
        (radius <= std::numeric_limits<double>::max()) & (both_nan | both_overflow);

    const std::int64_t code = bin_of(error) + (distance != 0 ? kMisrounded : 0) +
                              (is_beyond ? kBeyond : 0) + (cancelled != 0 ? kCancels : 0);
    const double share = error / allowed;
    const double need = error / (1 + limits.roundoff * cancelled);
    const double relative = error / std::fabs(exact.value);
    chunk->codes[i] = is_measured ? code : is_right_class ? kRightClass : kLeft;
    chunk->errors[i] = is_measured ? error : 0;
    chunk->shares[i] = (is_measured & (error > 0)) ? std::min(share, kLargestError) : 0;
    chunk->needs[i] = is_measured ? need : 0;
    chunk->relatives[i] =
        (is_measured & (std::fabs(exact.nearest) >= limits.binade_start)) ? relative : 0;
    chunk->distances[i] = is_measured ? distance : 0;
    const bool is_nonzero = is_measured & (exact.nearest != 0);
    const bool rules_out_zero = std::fabs(exact.value) - exact.radius > allowed;
    nonzero += is_nonzero ? 1 : 0;
    told_from_zero += (is_nonzero & !is_beyond & rules_out_zero) ? 1 : 0;
    cancelling += (is_measured & (cancelled != 0)) ? 1 : 0;
  }
  chunk->nonzero = nonzero;
  chunk->told_from_zero = told_from_zero;
  chunk->cancelling = cancelling;
}

// Numbers that are not negative are ordered as their bits are.
LASTBIT_FOR_EACH_TARGET double greatest(const double* values, std::size_t count) {
  std::int64_t most = 0;
  for (std::size_t i = 0; i < count; ++i) most = std::max(most, bits(values[i]));
  return std::bit_cast<double>(most);
}

class Tallier {
 public:
  Tallier(const Format& format, Summary& summary)
      : limits_{format,
                std::ldexp(1, format.precision - 1),
                largest(format),
                std::ldexp(1, format.max_exponent + 1),
                accumulator_roundoff(format),
                tolerance(summary.budget, format)},
        summary_(summary),
        has_worst_(summary.measured > 0) {}

  void add(const double* got, const oracle::Estimate<double>* estimates, std::size_t first,
           std::size_t count) {
    classify(got + first, estimates + first, count, limits_, &chunk_);
    double sum = 0;
    const std::int64_t left_before = counts_[kLeft];
    for (std::size_t i = 0; i < count; ++i) {
      ++counts_[chunk_.codes[i]];
      sum += chunk_.errors[i];
    }
    summary_.ulp_sum += sum;
    summary_.needed_sum += chunk_.cancelling == 0 ? sum : add_needs(count);
    summary_.nonzero += chunk_.nonzero;
    summary_.told_from_zero += chunk_.told_from_zero;
    for (std::size_t i = 0; counts_[kLeft] > left_before && i < count; ++i) {
      if (chunk_.codes[i] == kLeft) result_.left.push_back(first + i);
    }
    raise_maxima(first, count);
  }

  QuickTally finish() {
    for (std::int64_t code = 0; code < kRightClass; ++code) {
      const std::int64_t count = counts_[code];
      if (count == 0) continue;
      summary_.measured += count;
      const double edge = histogram_edge(error_in(code % kBins));
      summary_.histogram[edge] += count;
      if ((code & kCancels) == 0) summary_.needed_histogram[edge] += count;
      if ((code & kMisrounded) == 0) summary_.correctly_rounded += count;
      if ((code & kBeyond) != 0) summary_.count(fault(), count);
    }
    for (std::int64_t bin = 0; bin < kBins; ++bin) {
      const std::int64_t count = needed_counts_[bin];
      if (count > 0) summary_.needed_histogram[histogram_edge(error_in(bin))] += count;
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] Fault fault() const {
    return summary_.budget ? Fault::over_budget : Fault::gross_error;
  }

  // Bins the needs of the outputs that cancel, since any other's need is its error. Returns the sum
  // of all the needs.
  double add_needs(std::size_t count) {
    double sum = 0;
    for (std::size_t i = 0; i < count; ++i) {
      if ((chunk_.codes[i] & kCancels) != 0) ++needed_counts_[bin_of(chunk_.needs[i])];
      sum += chunk_.needs[i];
    }
    return sum;
  }

  void raise_maxima(std::size_t first, std::size_t count) {
    const auto note = [&](std::string_view key, auto matches) {
      for (std::size_t i = 0; i < count; ++i) {
        if (chunk_.codes[i] >= kRightClass || !matches(i)) continue;
        result_.notable[std::string(key)] = first + i;
        return true;
      }
      return false;
    };
    const double error = greatest(chunk_.errors.data(), count);
    if (error > summary_.max_ulp || !has_worst_) {
      has_worst_ = note("worst", [&](std::size_t i) { return chunk_.errors[i] == error; });
    }
    const double share = greatest(chunk_.shares.data(), count);
    if (share > 1 && !result_.notable.contains(std::string(name(fault())))) {
      note(name(fault()), [&](std::size_t i) { return (chunk_.codes[i] & kBeyond) != 0; });
    }
    const double need = greatest(chunk_.needs.data(), count);
    if (const double tightness = summary_.budget ? share : need; tightness > summary_.tightness()) {
      const auto& values = summary_.budget ? chunk_.shares : chunk_.needs;
      note("tightest", [&](std::size_t i) { return values[i] == tightness; });
    }
    summary_.max_ulp = std::max(summary_.max_ulp, error);
    summary_.ulps_needed = std::max(summary_.ulps_needed, need);
    if (summary_.budget) summary_.max_budget_share = std::max(summary_.max_budget_share, share);
    summary_.max_relative =
        std::max(summary_.max_relative, greatest(chunk_.relatives.data(), count));
    summary_.max_distance =
        std::max(summary_.max_distance, greatest(chunk_.distances.data(), count));
  }

  Limits limits_;
  Summary& summary_;
  bool has_worst_;
  Chunk chunk_;
  std::array<std::int64_t, kLeft + 1> counts_{};
  std::array<std::int64_t, kBins> needed_counts_{};
  QuickTally result_;
};

}  // namespace

QuickTally tally_quickly(std::span<const double> got,
                         std::span<const oracle::Estimate<double>> estimates, const Format& format,
                         Summary& summary) {
  Tallier tallier(format, summary);
  for (std::size_t first = 0; first < got.size(); first += kChunk) {
    tallier.add(got.data(), estimates.data(), first, std::min(kChunk, got.size() - first));
  }
  return tallier.finish();
}

}  // namespace lastbit::accuracy
