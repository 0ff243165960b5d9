// Comparing references with 1000-bit values from Boost, which shares nothing with MPFR.
#pragma once

#include <gtest/gtest.h>

#include <boost/multiprecision/cpp_bin_float.hpp>
#include <random>

#include "support.h"

namespace lastbit::oracle {

namespace mp = boost::multiprecision;
using Exact = mp::number<mp::cpp_bin_float<300>, mp::et_off>;

class SecondOpinion : public ::testing::TestWithParam<Format> {
 protected:
  std::vector<double> random_values(std::size_t count, double spread) {
    std::vector<double> values(count);
    for (double& x : values) x = std::normal_distribution<double>(0, spread)(generator_);
    return values;
  }

  /// Rows at several spreads, with some that cancel or have a dominant element.
  std::vector<std::vector<double>> rows() {
    std::vector<std::vector<double>> all = {
        {0, -200}, {-200, 0, -190}, {-std::log(2.0), -std::log(2.0)}, {1e-30, -70}, {300, 299}};
    for (const double spread : {1e-3, 1.0, 30.0}) {
      for (std::size_t length = 2; length <= 9; ++length)
        all.push_back(random_values(length, spread));
    }
    return all;
  }

  // Containment alone would pass an infinitely wide enclosure, so the width is checked too.
  static void expect_encloses(const Reference& reference, const Exact& exact) {
    ASSERT_EQ(reference.kind, Reference::Kind::finite);
    EXPECT_LT(reference.radius, kTightness);
    const Exact miss =
        abs(ldexp(exact, -reference.ulp_exponent) - reference.nearest - reference.offset);
    // `offset` is itself rounded to a double.
    EXPECT_LE(static_cast<double>(miss), reference.radius + 0x1p-53) << exact;

    const double size = std::fabs(reference.nearest + reference.offset);
    const Format format = GetParam();
    const bool is_subnormal = reference.ulp_exponent == format.min_exponent - format.precision + 1;
    EXPECT_LE(size, std::ldexp(1, format.precision));
    EXPECT_TRUE(is_subnormal || size >= std::ldexp(1, format.precision - 1));
  }

 private:
  std::mt19937_64 generator_{2};
};

}  // namespace lastbit::oracle
