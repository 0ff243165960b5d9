#include "screening/quick_tally.h"

#include "screening/classify.h"

namespace lastbit::accuracy {
namespace tally {
namespace {

double error_in(std::int64_t bin) {
  if (bin <= 100) return (static_cast<double>(bin) - 0.5) / 100;
  return std::bit_cast<double>((bin - 100 + kQuartersOfOne) << 50);
}

class Tallier {
 public:
  Tallier(const Format& format, Summary& summary)
      : limits_{format,
                std::ldexp(1, format.precision - 1),
                largest(format),
                std::ldexp(1, format.max_exponent + 1),
                unit_budget(format),
                tolerance(summary.budget),
                summary.budget ? INFINITY : gross_limit(format)},
        summary_(summary),
        has_worst_(summary.measured > 0) {}

  void add(const double* got, const oracle::Estimate<double>* estimates,
           std::span<const oracle::Noise> noises, std::size_t first, std::size_t count) {
    for (std::size_t i = 0; i < count && !noises.empty(); ++i) {
      noises_[i] = noises[first + i].overflows ? NAN : noises[first + i].deviation;
    }
    classify(got + first, estimates + first, noises_.data(), count, limits_, chunk_);
    double sum = 0;
    double squares = 0;
    const std::int64_t left_before = counts_[kLeft];
    for (std::size_t i = 0; i < count; ++i) {
      ++counts_[chunk_.codes[i]];
      sum += chunk_.errors[i];
      squares += chunk_.over_noises[i] * chunk_.over_noises[i];
    }
    summary_.noise_squares += squares;
    summary_.noisy += chunk_.noisy;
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
      if ((code & kGross) != 0) summary_.count(Fault::gross_error, count);
    }
    for (std::int64_t bin = 0; bin < kBins; ++bin) {
      const std::int64_t count = needed_counts_[bin];
      if (count > 0) summary_.needed_histogram[histogram_edge(error_in(bin))] += count;
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] Fault fault() const {
    return summary_.budget ? Fault::over_budget : Fault::over_noise;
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
    const auto note_first = [&](Fault kind, std::int64_t flag) {
      if (result_.notable.contains(std::string(name(kind)))) return;
      note(name(kind), [&](std::size_t i) { return (chunk_.codes[i] & flag) != 0; });
    };
    const double share = greatest(chunk_.shares.data(), count);
    if (share > 1) note_first(fault(), kBeyond);
    const double need = greatest(chunk_.needs.data(), count);
    if (need > limits_.gross) note_first(Fault::gross_error, kGross);
    const double over_noise = share * limits_.tolerance.noise;
    if (!summary_.budget && over_noise > summary_.max_over_noise) {
      note("noisiest", [&](std::size_t i) { return chunk_.shares[i] == share; });
    }
    summary_.max_over_noise = std::max(summary_.max_over_noise, over_noise);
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
  std::array<double, kChunk> noises_{};
  std::array<std::int64_t, kLeft + 1> counts_{};
  std::array<std::int64_t, kBins> needed_counts_{};
  QuickTally result_;
};

}  // namespace
}  // namespace tally

QuickTally tally_quickly(std::span<const double> got,
                         std::span<const oracle::Estimate<double>> estimates,
                         std::span<const oracle::Noise> noises, const Format& format,
                         Summary& summary) {
  using tally::kChunk;
  tally::Tallier tallier(format, summary);
  for (std::size_t first = 0; first < got.size(); first += kChunk) {
    tallier.add(got.data(), estimates.data(), noises, first, std::min(kChunk, got.size() - first));
  }
  return tallier.finish();
}

}  // namespace lastbit::accuracy
