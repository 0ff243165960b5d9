// The method is that of Gladman, Innocente, Mather and Zimmermann, "Accuracy of Mathematical
// Functions in Single, Double, Extended Double and Quadruple Precision": split ranges of encodings,
// sample each part, and go on with the worst few. An implementation's error peaks where its
// polynomial and its roundings are worst together, and those places are ranges at many scales.
#include <algorithm>
#include <cstring>
#include <functional>

#include "search/probe.h"

namespace lastbit::accuracy {
namespace {

constexpr std::size_t kBatch = 1 << 14;

// The encodings first + [0, 2^bits).
struct Range {
  std::uint64_t first;
  int bits;
  double score = 0;
};

class RangeSampler {
 public:
  RangeSampler(Probe& probe, Random& random) : probe_(probe), random_(random) {}

  /// Each binade of each sign, without one that has only infinities and NaNs.
  [[nodiscard]] std::vector<Range> binades() const {
    const DType dtype = probe_.request().dtypes.input;
    const Format format = format_of(dtype);
    const int bits = format.precision - 1;
    const std::uint64_t top = format.max_exponent - format.min_exponent + 1;
    std::vector<Range> all;
    for (const std::uint64_t sign : {0UL, 1UL << (8 * item_size(dtype) - 1)}) {
      for (std::uint64_t field = 0; field <= top; ++field) {
        all.push_back({sign | field << bits, bits});
      }
    }
    return all;
  }

  /// Scores each range by the mean of its `top` worst of `samples`, a power of two. That is a
  /// steadier guide than the very worst. A range with no more values than that is tried in full.
  void sample(std::vector<Range>& ranges, std::size_t samples, std::size_t top) {
    const std::size_t together = std::max<std::size_t>(kBatch / samples, 1);
    for (std::size_t first = 0; first < ranges.size() && !probe_.is_over(); first += together) {
      const auto group =
          std::span(ranges).subspan(first, std::min(together, ranges.size() - first));
      std::vector<double> scores;
      for (std::size_t done = 0; done < samples && !probe_.is_over(); done += kBatch) {
        const std::vector<double>& some = probe_.score(draw(group, done, samples));
        scores.insert(scores.end(), some.begin(), some.end());
      }
      if (scores.size() < samples * group.size()) return;
      for (std::size_t i = 0; i < group.size(); ++i) {
        const auto own = std::span(scores).subspan(i * samples, samples);
        std::ranges::partial_sort(own, own.begin() + std::ptrdiff_t(top), std::greater());
        group[i].score = 0;
        for (const double score : own.first(top)) group[i].score += score / double(top);
      }
    }
  }

 private:
  const Batch& draw(std::span<const Range> group, std::size_t done, std::size_t samples) {
    const std::size_t each = std::min(samples, kBatch);
    const DType dtype = probe_.request().dtypes.input;
    const std::int64_t size = item_size(dtype);
    codes_.resize(each * group.size() * size + 8);
    std::byte* at = codes_.data();
    for (const Range& range : group) {
      const std::uint64_t mask = (std::uint64_t{1} << range.bits) - 1;
      for (std::size_t i = 0; i < each; ++i, at += size) {
        const std::uint64_t code =
            range.first + ((mask < samples ? done + i : random_.bits()) & mask);
        // The low bytes come first, and the next code overwrites the others.
        std::memcpy(at, &code, sizeof code);
      }
    }
    oracle::Array& input = batch_.inputs[0];
    input.shape = {std::int64_t(each * group.size()), 1};
    input.real.resize(each * group.size());
    read_elements(codes_.data(), dtype, input.real);
    return batch_;
  }

  Probe& probe_;
  Random& random_;
  std::vector<std::byte> codes_;
  Batch batch_{std::vector<oracle::Array>(1)};
};

void keep_worst(std::vector<Range>& ranges, std::size_t count) {
  std::ranges::stable_sort(ranges, std::greater(), &Range::score);
  ranges.resize(std::min(count, ranges.size()));
}

std::vector<Range> quarters(const std::vector<Range>& ranges) {
  std::vector<Range> parts;
  for (const Range& range : ranges) {
    const int bits = std::max(range.bits - 2, 0);
    for (std::uint64_t part = 0; part < std::uint64_t{1} << (range.bits - bits); ++part) {
      parts.push_back({range.first + (part << bits), bits});
    }
  }
  return parts;
}

}  // namespace

void search_ranges(Probe& probe, Random& random) {
  RangeSampler sampler(probe, random);
  // Each descent takes more samples than the last, so that any time limit is used well.
  for (int round = 0; !probe.is_over(); ++round) {
    const int sample_bits = std::min(8 + round, 17);
    const std::size_t samples = std::size_t{1} << sample_bits;
    const std::size_t top = 1 << random.below(5);
    const std::size_t beam = 4 << random.below(3);

    std::vector<Range> ranges = sampler.binades();
    sampler.sample(ranges, std::clamp<std::size_t>(samples / 16, 64, 1024), 4);
    if (!probe.request().is_guided) continue;
    // Most binades are alike and dull, so they are thinned out before the real sampling.
    keep_worst(ranges, 128);
    sampler.sample(ranges, samples, top);
    while (ranges[0].bits > sample_bits && !probe.is_over()) {
      keep_worst(ranges, beam);
      ranges = quarters(ranges);
      sampler.sample(ranges, samples, top);
    }
  }
}

}  // namespace lastbit::accuracy
