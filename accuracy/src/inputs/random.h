#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <numbers>
#include <string_view>

namespace lastbit::accuracy {

/// A counter-based generator: draw n is a hash of the key and n, so a case can be made by itself,
/// on any worker. The standard distributions are avoided since they differ between libraries.
/// Never draw in two arguments of a call or an overloaded operator: compilers differ in the order.
class Random {
 public:
  Random(std::uint64_t seed, std::string_view stream) : key_(mix(seed)) {
    for (const char letter : stream) key_ = mix(key_ + static_cast<unsigned char>(letter));
  }

  std::uint64_t bits() { return mix(key_ + ++counter_ * 0x9e37'79b9'7f4a'7c15); }

  /// From 0 to count - 1.
  std::int64_t below(std::int64_t count) {
    return static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(count));
  }

  bool one_in(std::int64_t count) { return below(count) == 0; }
  double sign() { return one_in(2) ? -1 : 1; }

  double uniform(double low, double high) {
    return low + (high - low) * (static_cast<double>(bits() >> 11) * 0x1p-53);
  }

  /// Positive, with its exponent uniform between the two.
  double magnitude(int least_exponent, int greatest_exponent) {
    const auto exponent = least_exponent + below(greatest_exponent - least_exponent + 1);
    return std::ldexp(1 + static_cast<double>(bits() >> 12) * 0x1p-52, static_cast<int>(exponent));
  }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform(0, 1)));
    return radius * std::cos(uniform(0, 2 * std::numbers::pi));
  }

  template <class Choices>
  auto pick(const Choices& choices) {
    return std::data(choices)[below(std::ssize(choices))];
  }

  double pick(std::initializer_list<double> choices) { return pick<decltype(choices)>(choices); }

 private:
  // The output function of SplitMix64 (Steele, Lea and Flood), with Stafford's constants.
  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58'476d'1ce4'e5b9;
    x = (x ^ (x >> 27)) * 0x94d0'49bb'1331'11eb;
    return x ^ (x >> 31);
  }

  std::uint64_t key_;
  std::uint64_t counter_ = 0;
};

}  // namespace lastbit::accuracy
