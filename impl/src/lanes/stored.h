// Elements as they lie in the CPU's memory, for each real dtype. Besides load() and store() on the
// 16-bit ones, each implementation has
//
//   largest(elements, count) -> double     of at least 32; it ignores NaN, and a zero is +0
#pragma once

#include <bit>
#include <cstdint>

#include "lanes/lanes.h"
#include "lastbit/dtype.h"

namespace lastbit {

enum class Float16Code : std::uint16_t {};
enum class BFloat16Code : std::uint16_t {};

/// Calls body(T()) for the stored type of a dtype of up to 32 bits.
void with_narrow_type(DType dtype, const auto& body) {
  if (dtype == DType::float16) return body(Float16Code());
  if (dtype == DType::bfloat16) return body(BFloat16Code());
  body(float());
}

}  // namespace lastbit

#if defined(LASTBIT_LANES_AVX2) || defined(LASTBIT_LANES_AVX512)
#include "lanes/highway_stored.h"
#else
#include "lanes/scalar_stored.h"
#endif

LASTBIT_BEGIN_LANES

/// Which NaN an instruction passes on depends on the order of its operands, so on the compiler.
/// Results therefore all get the same one.
template <class Stored>
LASTBIT_INLINE void store_result(Real x, Stored* to) {
  store(x, to);
  const Mask is_number = x == x;  // NOLINT(misc-redundant-expression)
  if (!all(is_number)) [[unlikely]] {
    store(select(is_number, x, kNaN), to);
  }
}

/// Asks for the kLanes elements that lie `ahead` bytes on. They need not exist.
template <int kLocality = 3, class Stored>
LASTBIT_INLINE void prefetch(const Stored* elements, std::int64_t ahead) {
  for (std::size_t byte = 0; kLanes > 1 && byte < kLanes * sizeof(Stored); byte += 64) {
    const std::uintptr_t address = std::bit_cast<std::uintptr_t>(elements) + ahead + byte;
    __builtin_prefetch(std::bit_cast<const void*>(address), 0, kLocality);
  }
}

LASTBIT_END_LANES
