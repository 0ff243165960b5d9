#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace lastbit {

/// Element types, under PyTorch's names. New ones are only ever appended.
enum class DType : std::uint8_t {
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
  boolean,
  uint8,
  int8,
  int16,
  int32,
  int64,
  float8_e4m3fn,
  float8_e5m2,
};

/// The dtypes that arithmetic takes.
inline constexpr std::array kDTypes = {DType::float16, DType::bfloat16,  DType::float32,
                                       DType::float64, DType::complex64, DType::complex128};

/// Results in these can be graded, but no kernel of lastbit's takes them.
inline constexpr std::array kFloat8DTypes = {DType::float8_e4m3fn, DType::float8_e5m2};

/// The others, which serve as indices, and for the functions of tensors.h.
inline constexpr std::array kIntegralDTypes = {DType::boolean, DType::uint8, DType::int8,
                                               DType::int16,   DType::int32, DType::int64};

constexpr bool is_integral(DType dtype) { return dtype >= DType::boolean && dtype <= DType::int64; }

constexpr bool is_float8(DType dtype) {
  return dtype == DType::float8_e4m3fn || dtype == DType::float8_e5m2;
}

constexpr bool is_complex(DType dtype) {
  return dtype == DType::complex64 || dtype == DType::complex128;
}

/// The type of a complex number's parts. A real type is its own.
constexpr DType part_dtype(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::complex64 ? DType::float32 : DType::float64;
}

/// Bytes per element.
constexpr std::int64_t item_size(DType dtype) {
  if (is_integral(dtype) || is_float8(dtype)) {
    return dtype == DType::int64 ? 8 : dtype == DType::int32 ? 4 : dtype == DType::int16 ? 2 : 1;
  }
  const DType part = part_dtype(dtype);
  const std::int64_t part_size = part == DType::float64 ? 8 : part == DType::float32 ? 4 : 2;
  return is_complex(dtype) ? 2 * part_size : part_size;
}

std::string_view name(DType dtype);

/// The inverse of name(). Throws std::invalid_argument.
DType parse_dtype(std::string_view text);

}  // namespace lastbit
