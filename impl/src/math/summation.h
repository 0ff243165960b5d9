#pragma once

#include <cstdint>

namespace lastbit {

/// A sum or a mean that nothing is lost from, however its terms cancel. An engine takes it in place
/// of an op, and chooses the quick and the exact forms that suit it.
struct Summation {
  bool is_mean = false;
  bool has_initial = false;
  double initial = 0;

  /// The mean of nothing but an initial value is that value.
  [[nodiscard]] constexpr double least_divisor() const { return has_initial ? 1 : 0; }

  template <class ExactSum>
  [[nodiscard]] constexpr double result(ExactSum& sum, double length) const {
    sum.add(initial);
    return is_mean ? sum.quotient(length > 0 ? length : least_divisor()) : sum.value();
  }
};

/// Which rows a pass of a scan writes. A row is marked once the op has declined it. In place, it
/// must stay as it is until it is known to be sound, which takes a pass that writes none.
enum class Writes : std::uint8_t { all, none, marked, unmarked };

}  // namespace lastbit
