// See stored.h, which includes this.
#pragma once

#include "math/half.h"

LASTBIT_BEGIN_LANES

LASTBIT_INLINE Real load(const Float16Code* from) {
  return Float16::decode(static_cast<Bits>(read_bytes(from)));
}

LASTBIT_INLINE Real load(const BFloat16Code* from) {
  return BFloat16::decode(static_cast<Bits>(read_bytes(from)));
}

LASTBIT_INLINE void store(Real x, Float16Code* to) {
  write_bytes(static_cast<Float16Code>(Float16::encode(x)), to);
}

LASTBIT_INLINE void store(Real x, BFloat16Code* to) {
  write_bytes(static_cast<BFloat16Code>(BFloat16::encode(x)), to);
}

template <class Stored>
double largest(const Stored* elements, std::int64_t count) {
  double peak = -kInfinity;
  for (std::int64_t i = 0; i < count; ++i) peak = max(load(elements + i), peak);
  return peak + 0.0;
}

LASTBIT_END_LANES
