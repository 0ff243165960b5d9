#include "metric/format.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <bit>
#include <cmath>

#include "math/half.h"
#include "tensor/elements.h"

namespace lastbit::accuracy {
namespace {

template <class Kernels>
void expect_same_as_the_kernels(DType dtype) {
  for (std::uint32_t wide = 0; wide <= 0xffff; ++wide) {
    const auto code = static_cast<std::uint16_t>(wide);
    const double value = read_element(reinterpret_cast<const std::byte*>(&code), dtype);
    ASSERT_EQ(hex(value), hex(Kernels::decode(code)));
    std::uint16_t again = 0;
    write_element(value, reinterpret_cast<std::byte*>(&again), dtype);
    ASSERT_TRUE(again == code || std::isnan(value)) << code;
  }
}

TEST(Format, EveryHalfCodeMeansWhatItDoesToTheKernels) {
  expect_same_as_the_kernels<scalar::Float16>(DType::float16);
  expect_same_as_the_kernels<scalar::BFloat16>(DType::bfloat16);
}

TEST(Format, EveryFloat8CodeMeansWhatItDoesToTensors) {
  for (const DType dtype : kFloat8DTypes) {
    for (int number = 0; number < 256; ++number) {
      const auto code = static_cast<std::byte>(number);
      const double value = read_element(&code, dtype);
      ASSERT_EQ(hex(value), hex(to_complex(read_scalar(&code, dtype)).real()));
      ASSERT_TRUE(is_value_of(dtype, value)) << number;
      std::byte again{};
      write_element(value, &again, dtype);
      ASSERT_TRUE(again == code || std::isnan(value)) << number;
    }
  }
}

TEST(Format, OneWithoutInfinitiesRoundsToItsLargestValue) {
  EXPECT_EQ(round_or_overflow(464, oracle::kFloat8E4M3), 448);
  EXPECT_EQ(round_or_overflow(465, oracle::kFloat8E4M3), INFINITY);
  EXPECT_EQ(round_to(-INFINITY, oracle::kFloat8E4M3), -448);
  EXPECT_EQ(round_to(61440, oracle::kFloat8E5M2), INFINITY);
  EXPECT_FALSE(is_value_of(DType::float8_e4m3fn, INFINITY));
}

RC_GTEST_PROP(Format, RoundsToFloat32AsTheProcessorDoes, (std::uint32_t significand)) {
  const double x = std::ldexp(significand, *rc::gen::resize(100, rc::gen::inRange(-190, 110)));
  RC_ASSERT(round_to(-x, oracle::kFloat32) == static_cast<float>(-x));
}

RC_GTEST_PROP(Format, HexIsReadBackExactly, (std::uint64_t bits)) {
  const auto x = std::bit_cast<double>(bits * 0x9e37'79b9'7f4a'7c15);
  RC_PRE(!std::isnan(x));
  RC_ASSERT(std::strtod(hex(x).c_str(), nullptr) == x);
}

TEST(Format, PrintsTheShortestForms) {
  EXPECT_EQ(hex(-12), "-0x1.8p+3");
  EXPECT_EQ(hex(-0.0), "-0x0p+0");
  EXPECT_EQ(decimal(0.1F, oracle::kFloat32), "0.1");
  EXPECT_EQ(decimal(448, oracle::kFloat8E4M3), "448");
  EXPECT_EQ(decimal(800, oracle::kFloat16), "800");
  EXPECT_EQ(decimal(0.1F, oracle::kFloat64), "0.10000000149011612");
}

}  // namespace
}  // namespace lastbit::accuracy
