// Elements as they lie in the CPU's memory. Each implementation adds load_single() and store()
// between a Single and the 16-bit formats.
#pragma once

#include <bit>
#include <cstdint>

#include "lanes/lanes.h"
#include "lastbit/dtype.h"

namespace lastbit {

enum class Float16Code : std::uint16_t {};
enum class BFloat16Code : std::uint16_t {};

}  // namespace lastbit

#if defined(LASTBIT_LANES_AVX2) || defined(LASTBIT_LANES_AVX512)
#include "lanes/highway_stored.h"
#else
#include "lanes/scalar_stored.h"
#endif

LASTBIT_BEGIN_LANES

/// Rounding to odd at 16 bits lets a later rounding to a 16-bit format act as the only one. A float
/// holds what is left, unless it is too small for either format anyway.
LASTBIT_INLINE Real rounded_to_odd(Real x) {
  constexpr std::uint64_t kDropped = (std::uint64_t{1} << 37) - 1;
  const Bits bits = to_bits(x);
  return from_bits((bits | ((bits & kDropped) + kDropped)) & ~kDropped);
}

/// Which NaN an instruction passes on depends on the order of its operands, so on the compiler.
/// Results therefore all get the same one.
template <class Number, class Item>
LASTBIT_INLINE void store_result(Number x, Item* to) {
  store(x, to);
  const auto is_number = x == x;  // NOLINT(misc-redundant-expression)
  if (!all(is_number)) [[unlikely]] {
    store(select(is_number, x, Number(std::numeric_limits<float>::quiet_NaN())), to);
  }
}

/// Asks for kLanes items from this address on. They need not exist.
template <class Item>
LASTBIT_INLINE void prefetch(std::uintptr_t address) {
  for (std::size_t byte = 0; kLanes > 1 && byte < kLanes * sizeof(Item); byte += 64) {
    __builtin_prefetch(std::bit_cast<const void*>(address + byte), 0, 2);
  }
}

LASTBIT_END_LANES
