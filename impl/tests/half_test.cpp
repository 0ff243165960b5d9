#include "math/half.h"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "lastbit/call.h"

namespace lastbit::scalar {
namespace {

template <class Format>
class HalfTest : public ::testing::Test {};

using Formats = ::testing::Types<Float16, BFloat16>;
TYPED_TEST_SUITE(HalfTest, Formats);

TEST(Half, KnownCodes) {
  EXPECT_EQ(Float16::decode(0x0001), 0x1p-24);
  EXPECT_EQ(Float16::decode(0x3c00), 1);
  EXPECT_EQ(Float16::decode(0xfbff), -65504);
  EXPECT_EQ(Float16::decode(0x7c00), INFINITY);
  EXPECT_TRUE(std::isnan(Float16::decode(0x7c01)));
  EXPECT_EQ(Float16::encode(NAN), 0x7e00U);
  EXPECT_EQ(BFloat16::encode(NAN), 0x7fc0U);
}

TEST(Half, BFloat16IsTheTopOfAFloat) {
  for (std::uint32_t code = 0; code <= 0x7f80; ++code) {
    ASSERT_EQ(BFloat16::decode(code), std::bit_cast<float>(code << 16));
  }
}

// Going through float32 fails this: it turns a double just beside a midpoint into a tie.
TYPED_TEST(HalfTest, RoundsOnceToNearestEvenAtEveryMidpoint) {
  using Format = TypeParam;
  for (Bits code = 0; code < Format::kInfinityCode; ++code) {
    const double value = Format::decode(code);
    const bool is_last = code + 1 == Format::kInfinityCode;
    const double midpoint = (value + (is_last ? Format::kOverflow : Format::decode(code + 1))) / 2;
    ASSERT_EQ(Format::encode(value), code);
    ASSERT_EQ(Format::encode(-value), code | 0x8000);
    ASSERT_EQ(Format::encode(std::nextafter(midpoint, 0.0)), code);
    ASSERT_EQ(Format::encode(midpoint), code + code % 2);
    ASSERT_EQ(Format::encode(std::nextafter(midpoint, kInfinity)), code + 1);
  }
  EXPECT_EQ(Format::encode(1e300), Format::kInfinityCode);
  EXPECT_EQ(Format::encode(1e-310), 0U);
}

// A sum of three is exact in a double, so it can be put at a midpoint or just beside it.
TYPED_TEST(HalfTest, EveryTargetRoundsAsTheScalarCodeDoes) {
  using Format = TypeParam;
  std::vector<std::uint16_t> terms;
  std::vector<std::uint16_t> expected;
  for (Bits code = 0; code + 1 < Format::kInfinityCode; ++code) {
    const double half_step = (Format::decode(code + 1) - Format::decode(code)) / 2;
    const Bits nudge = std::max<Bits>(Format::encode(half_step * 0x1p-30), 1);
    for (const Bits last : {nudge, Bits{0}, nudge | 0x8000}) {
      double sum = 0;
      for (const Bits term : {code, Format::encode(half_step), last}) {
        sum += Format::decode(terms.emplace_back(term));
      }
      expected.push_back(Format::encode(sum));
    }
  }
  const DType dtype = std::is_same_v<Format, Float16> ? DType::float16 : DType::bfloat16;
  const Call call{"sum", {Tensor::view(terms.data(), dtype, {std::ssize(expected), 3})}, {{1}}};
  for (const Target target : kTargets) {
    if (!is_available(target)) continue;
    std::vector<std::uint16_t> got(expected.size());
    run(call, Tensor::view(got.data(), dtype, {std::ssize(got)}), target);
    EXPECT_TRUE(got == expected) << name(target);
  }
}

}  // namespace
}  // namespace lastbit::scalar
