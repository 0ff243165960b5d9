// Sums, products and extrema of doubles of any class.
#pragma once

#include <cmath>
#include <optional>
#include <string>

#include "definition.h"

namespace lastbit::oracle {

class Sum {
 public:
  void add(double x) {
    if (!std::isfinite(x)) return void(unbounded_ += x);
    if (x == 0) return;
    value_ = value_ + x;
    size_ += std::fabs(x);
  }

  void add_product(double x, double y) {
    if (!std::isfinite(x) || !std::isfinite(y)) return void(unbounded_ += x * y);
    value_ = value_ + Interval(x) * y;
    size_ += std::fabs(static_cast<long double>(x) * y);
  }

  [[nodiscard]] Reference over(const Row& row, double divisor) const {
    if (unbounded_ != 0) return non_finite(unbounded_);
    return row.enclose(divisor == 1 ? value_ : value_ / divisor, size_ / divisor);
  }

 private:
  Interval value_ = 0;
  long double size_ = 0;
  double unbounded_ = 0;
};

class Product {
 public:
  // Implicit, so that a double can be a factor.
  Product(double x)
      : size_(is_plain(x) ? std::fabs(x) : 1), rest_(is_plain(x) ? std::copysign(1, x) : x) {}

  friend Product operator*(const Product& a, const Product& b) {
    return {a.size_ * b.size_, a.rest_ * b.rest_};
  }

  [[nodiscard]] Reference value(const Row& row) const {
    return is_plain(rest_) ? row.enclose(size_ * rest_) : row.exactly(rest_);
  }

 private:
  Product(Interval size, double rest) : size_(std::move(size)), rest_(rest) {}

  static bool is_plain(double x) { return std::isfinite(x) && x != 0; }

  /// Of the finite factors that are not 0.
  Interval size_;
  /// The product of their signs and of all other factors.
  double rest_;
};

/// The attribute `initial`, which must be a value of the inputs' format.
inline std::optional<double> initial_of(const Row& row) {
  return row.problem().get<double>("initial");
}

/// The largest or the least of an input's elements and the problem's `initial`, or else NaN.
double extremum(const Row& row, std::size_t input, bool is_max);

/// The row's "sum", "mean", "prod", "max" or "min", with the problem's `initial`.
Reference total(const Row& row, const std::string& reduce);

}  // namespace lastbit::oracle
