// A GoogleTest matcher, from the CMake target lastbit::gtest:
//
//   EXPECT_THAT(Array(y, {2, 3}), IsAccurate("softmax", {Array(x, {2, 3})}, {.dim = {-1}}));
#pragma once

#include <gmock/gmock.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lastbit/testing.h"

namespace lastbit::testing {

class AccuracyMatcher {
 public:
  using is_gtest_matcher = void;

  AccuracyMatcher(std::string op, std::vector<Array> inputs, std::optional<double> ulps,
                  Arguments arguments)
      : op_(std::move(op)),
        inputs_(std::move(inputs)),
        ulps_(ulps),
        arguments_(std::move(arguments)) {}

  bool MatchAndExplain(const Array& output, std::ostream* stream) const {
    const Outcome outcome = ulps_ ? check(op_, output, inputs_, *ulps_, arguments_)
                                  : check(op_, output, inputs_, arguments_);
    if (stream != nullptr) *stream << outcome.explanation;
    return outcome.passed;
  }

  void DescribeTo(std::ostream* stream) const { *stream << "is " << claim(); }
  void DescribeNegationTo(std::ostream* stream) const { *stream << "is not " << claim(); }

 private:
  [[nodiscard]] std::string claim() const {
    if (!ulps_) return op_ + " to within the noise of its usual formula";
    return op_ + " to within " + ::testing::PrintToString(*ulps_) + " ULP";
  }

  std::string op_;
  std::vector<Array> inputs_;
  std::optional<double> ulps_;
  Arguments arguments_;
};

/// Matches an Array, or a vector as a 1-d one, that is op(inputs..., arguments) as accurately as
/// the op's usual stable formula gives it.
inline AccuracyMatcher IsAccurate(std::string op, std::vector<Array> inputs,
                                  Arguments arguments = {}) {
  return {std::move(op), std::move(inputs), std::nullopt, std::move(arguments)};
}

/// The same, within `ulps`.
inline AccuracyMatcher IsAccurate(std::string op, std::vector<Array> inputs, double ulps,
                                  Arguments arguments = {}) {
  return {std::move(op), std::move(inputs), ulps, std::move(arguments)};
}

inline void PrintTo(const Array& array, std::ostream* stream) {
  *stream << "an array of shape " << ::testing::PrintToString(array.shape);
}

}  // namespace lastbit::testing
