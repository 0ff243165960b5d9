// A sum of doubles with no rounding at all, as one long number in fixed point. It has a single
// lane, and so is for a GPU's threads and for the CPU's portable code.
#pragma once

#include <bit>
#include <cstdint>

#include "math/ranged.h"

LASTBIT_BEGIN_LANES

static_assert(kLanes == 1);

class ExactSum {
 public:
  /// Digit i counts units of 2^(40 i - 1074). They hold the sum of 2^63 numbers of any size.
  static constexpr int kDigits = 56;

  LASTBIT_INLINE void add(double x) {
    add_all(1, [&](int) { return x; });
  }

  /// Adds term(0) to term(count - 1), of which there are at most 1024.
  template <class Term>
  LASTBIT_INLINE void add_all(int count, const Term& term) {
    if (pending_ + count > kMostPending) carry();
    pending_ += count;
    std::uint64_t touched = 0;
    for (int i = 0; i < count; ++i) {
      const double x = term(i);
      const std::uint64_t bits = to_bits(x);
      const auto field = static_cast<unsigned>(bits >> 52) & 0x7ffU;
      if (field == 0x7ff) {
        special_ += x;
        continue;
      }
      const unsigned place = field == 0 ? 0 : field - 1;
      const auto size =
          static_cast<std::int64_t>((bits & ~kSignBit) - (std::uint64_t{place} << 52));
      const std::int64_t sign = static_cast<std::int64_t>(bits) >> 63;
      const std::int64_t significand = (size ^ sign) - sign;
      const unsigned index = place / kDigitBits;
      const unsigned shift = place % kDigitBits;
      digits_[index] += (significand << shift) & (kBase - 1);
      digits_[index + 1] += significand >> (kDigitBits - shift);
      // The third digit often takes a carry, which is cheaper to expect than to test for.
      touched |= std::uint64_t{7} << index;
    }
    unsettled_ |= touched;
  }

  LASTBIT_INLINE void add(ExactSum other) {
    other.carry();
    carry();
    for (int index = 0; index < kDigits; ++index) digits_[index] += other.digits_[index];
    unsettled_ = other.nonzero_;
    special_ += other.special_;
  }

  /// Threads add their sums up part by part. The total of 2^13 parts is exact.
  static constexpr int kParts = kDigits + 1;

  [[nodiscard]] LASTBIT_INLINE double part(int index) {
    carry();
    return index == kDigits ? special_ : static_cast<double>(digits_[index]);
  }

  /// On a sum that started from nothing.
  LASTBIT_INLINE void set_part(int index, double value) {
    if (index == kDigits) {
      special_ = value;
    } else {
      digits_[index] = static_cast<std::int64_t>(value);
      unsettled_ |= std::uint64_t{1} << index;
    }
  }

  /// Within 2^-78 of the sum, and its high part within 0.5 + 2^-25 ULP.
  [[nodiscard]] LASTBIT_INLINE Twofold twofold() {
    if (special_ != 0) return {special_, 0};
    const RangedReal sum = leading_digits();
    const double half = power_of_two(sum.exponent * 0.5);
    return scaled(scaled(normalised(sum.mantissa), half), half);
  }

  [[nodiscard]] LASTBIT_INLINE double value() { return twofold().hi; }

  [[nodiscard]] LASTBIT_INLINE double quotient(double divisor) {
    if (special_ != 0) return special_;
    const RangedReal sum = leading_digits();
    return rounded(ranged(sum.mantissa, sum.exponent) / ranged(divisor));
  }

 private:
  static constexpr int kDigitBits = 40;
  static constexpr std::int64_t kBase = std::int64_t{1} << kDigitBits;
  /// A term adds at most 2^52 to a digit.
  static constexpr int kMostPending = 1024;

  /// Brings every digit into [-kBase / 2, kBase / 2). With digits of both signs, a carry stops soon
  /// and the sum's sign is that of the highest one.
  LASTBIT_INLINE void carry() {
    std::uint64_t unsettled = unsettled_;
    std::uint64_t nonzero = nonzero_;
    while (unsettled != 0) {
      std::uint64_t bit = unsettled & -unsettled;
      std::int64_t* digit = digits_ + highest_bit(bit);
      std::int64_t excess = 0;
      do {
        const std::int64_t whole = *digit + excess;
        excess = (whole + kBase / 2) >> kDigitBits;
        *digit = whole - excess * kBase;
        nonzero = (nonzero & ~bit) | (*digit++ != 0 ? bit : 0);
        unsettled &= ~bit;
        bit *= 2;
      } while ((unsettled & bit) != 0 || excess != 0);
    }
    unsettled_ = 0;
    nonzero_ = nonzero;
    pending_ = 0;
  }

  static LASTBIT_INLINE int highest_bit(std::uint64_t bits) {
#ifdef __CUDA_ARCH__
    return 63 - __clzll(static_cast<long long>(bits));
#else
    return 63 - std::countl_zero(bits);
#endif
  }

  /// Three digits, which leave out at most 2^-79 of the sum. The exponent is even.
  [[nodiscard]] LASTBIT_INLINE RangedReal leading_digits() {
    carry();
    const int top = highest_bit(nonzero_ | 4);
    Twofold sum = fast_two_sum(static_cast<double>(digits_[top]),
                               static_cast<double>(digits_[top - 1]) * 0x1p-40);
    sum.lo += static_cast<double>(digits_[top - 2]) * 0x1p-80;
    return {sum, static_cast<double>(kDigitBits * top - 1074)};
  }

  std::int64_t digits_[kDigits] = {};
  /// A bit for each digit that may be out of range, and for each other that is not 0.
  std::uint64_t unsettled_ = 0;
  std::uint64_t nonzero_ = 0;
  /// The terms since the last carry.
  int pending_ = 0;
  /// The sum of the terms that are not finite.
  double special_ = 0;
};

LASTBIT_END_LANES
