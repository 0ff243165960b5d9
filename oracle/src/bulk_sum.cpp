// Each x - peak is split as -k/64 + u, with |u| <= 2^-7. The terms that share a k sum to
// exp(-k/64) (count + sum of expm1(u)), which takes MPFR once, and a short series for each term.
#include "bulk_sum.h"

#include <cmath>
#include <cstdint>
#include <vector>

#include "rough_sum.h"

namespace lastbit::oracle {
namespace {

// exp(-200) < 2^-288, far below the least float32.
constexpr int kDepth = 200;
constexpr int kSteps = 64;

struct Bucket {
  double count = 0;
  /// Those whose u is not 0. Equal elements must sum exactly, or a power of two would be straddled.
  double inexact = 0;
  /// In units of 2^-60. Integers add up without error.
  __int128 excess = 0;
};

// Within 2^-57 of expm1(u), given a u that is within 2^-61. The series stops 2^-61 short, its last
// sum rounds by at most 2^-60, the rest by far less, and truncating to an integer loses 2^-60.
std::int64_t fixed_expm1(double u) {
  const double tail = 1. / 2 + u * (1. / 6 + u * (1. / 24 + u * (1. / 120 + u * (1. / 720))));
  return static_cast<std::int64_t>((u + u * u * tail) * 0x1p60);
}

}  // namespace

Interval bulk_exp_sum(std::span<const double> values, std::size_t top) {
  const double peak = values[top];
  std::vector<Bucket> buckets(kDepth * kSteps + 1);
  double negligible = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double gap = values[i] - peak;
    if (i == top || std::isinf(values[i])) continue;
    if (gap < -kDepth) {
      ++negligible;
      continue;
    }
    const auto k = static_cast<int>((-gap * kSteps + 0x1p52) - 0x1p52);
    // The first sum is exact, since it is no larger than `gap` and a multiple of its ULP.
    const double u = (gap + static_cast<double>(k) / kSteps) + lost_in_sum(values[i], -peak, gap);
    ++buckets[k].count;
    buckets[k].inexact += u != 0 ? 1 : 0;
    buckets[k].excess += fixed_expm1(u);
  }

  Interval sum = Interval::between(0, 0x1p-288) * negligible;
  for (std::size_t k = 0; k < buckets.size(); ++k) {
    const auto [count, inexact, excess] = buckets[k];
    if (count == 0) continue;
    // Both halves are exact as doubles for up to 2^32 terms.
    const Interval total = Interval(static_cast<double>(excess >> 32)) * 0x1p32 +
                           static_cast<double>(excess & 0xffff'ffff);
    const Interval terms = total * 0x1p-60 + Interval::between(-0x1p-57, 0x1p-57) * inexact + count;
    sum = sum + exp(Interval(-static_cast<double>(k) / kSteps)) * terms;
  }
  return sum;
}

}  // namespace lastbit::oracle
