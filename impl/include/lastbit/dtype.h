#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace lastbit {

/// Element types, under PyTorch's names. New ones are only ever appended.
enum class DType : std::uint8_t { float16, bfloat16, float32, float64, complex64, complex128 };

inline constexpr std::array kDTypes = {DType::float16, DType::bfloat16,  DType::float32,
                                       DType::float64, DType::complex64, DType::complex128};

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
  const DType part = part_dtype(dtype);
  const std::int64_t part_size = part == DType::float64 ? 8 : part == DType::float32 ? 4 : 2;
  return is_complex(dtype) ? 2 * part_size : part_size;
}

std::string_view name(DType dtype);

/// The inverse of name(). Throws std::invalid_argument.
DType parse_dtype(std::string_view text);

}  // namespace lastbit
