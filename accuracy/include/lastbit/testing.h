// Grading from anybody's C++ tests. lastbit/gtest.h has a matcher on top of this.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "lastbit/dtype.h"

namespace lastbit::testing {

/// A view of memory on the host, which must outlive it.
struct Array {
  using Sizes = std::vector<std::int64_t>;

  /// Strides count elements. None means row-major.
  Array(const void* first, DType type, Sizes sizes, Sizes steps = {})
      : data(first), dtype(type), shape(std::move(sizes)), strides(std::move(steps)) {}

  /// Of float, double, std::complex of either, int32_t or int64_t. check() compares the shape with
  /// the size.
  template <class T>
  Array(const std::vector<T>& values, Sizes sizes)
      : Array(values.data(), dtype_of<T>(), std::move(sizes)) {
    size = values.size();
  }

  template <class T>
  Array(const std::vector<T>& values) : Array(values, {static_cast<std::int64_t>(values.size())}) {}

  const void* data;
  DType dtype;
  Sizes shape;
  Sizes strides;
  std::optional<std::size_t> size{};

 private:
  template <class T>
  static constexpr DType dtype_of() {
    if (std::is_same_v<T, float>) return DType::float32;
    if (std::is_same_v<T, double>) return DType::float64;
    if (std::is_same_v<T, std::int32_t>) return DType::int32;
    if (std::is_same_v<T, std::int64_t>) return DType::int64;
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, double> ||
                  std::is_same_v<T, std::int32_t> || std::is_same_v<T, std::int64_t> ||
                  std::is_same_v<T, std::complex<float>> ||
                  std::is_same_v<T, std::complex<double>>);
    return sizeof(T) == 8 ? DType::complex64 : DType::complex128;
  }
};

/// An op reads only those that it takes.
struct Arguments {
  std::vector<std::int64_t> dim{};
  bool keepdim = false;
  std::string reduction = "mean";
  double beta = 1;
  double correction = 1;
  std::string reduce = "sum";
  std::optional<Array> lengths{};
  std::optional<Array> offsets{};
  std::int64_t axis = 0;
  bool unsafe = false;
  std::optional<double> initial{};
};

struct Outcome {
  /// False also if the verdict is undecided, as when zeros would have passed.
  bool passed;
  double max_ulp;
  /// The index, input, result and exact result of each kind of fault, in decimal and hex.
  std::string explanation;
};

/// Grades `output` as `lastbit grade --ulps` does. Throws std::invalid_argument or
/// std::out_of_range for a call that the op does not accept.
__attribute__((visibility("default"))) Outcome check(const std::string& op, const Array& output,
                                                     const std::vector<Array>& inputs, double ulps,
                                                     const Arguments& arguments = {});

/// The same with no budget: `output` is judged by the noise of the op's usual stable formula.
__attribute__((visibility("default"))) Outcome check(const std::string& op, const Array& output,
                                                     const std::vector<Array>& inputs,
                                                     const Arguments& arguments = {});

}  // namespace lastbit::testing
