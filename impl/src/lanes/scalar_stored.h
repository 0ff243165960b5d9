// See stored.h, which includes this.
#pragma once

#include "math/half.h"

LASTBIT_BEGIN_LANES

LASTBIT_INLINE Single load_single(const Float16Code* from) {
  return to_single(Float16::decode(static_cast<Bits>(read_bytes(from))));
}

LASTBIT_INLINE Single load_single(const BFloat16Code* from) {
  return from_bits(static_cast<SingleBits>(read_bytes(from)) << 16);
}

LASTBIT_INLINE void store(Single x, Float16Code* to) {
  write_bytes(static_cast<Float16Code>(Float16::encode(x)), to);
}

LASTBIT_INLINE void store(Single x, BFloat16Code* to) {
  write_bytes(static_cast<BFloat16Code>(BFloat16::encode(x)), to);
}

LASTBIT_END_LANES
