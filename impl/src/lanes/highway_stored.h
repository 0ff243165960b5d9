// See stored.h, which includes this. The results have the same bits as from math/half.h.
#pragma once

LASTBIT_BEGIN_LANES

template <class Half>
LASTBIT_INLINE Single load_halves(const Half* from) {
  const hn::Rebind<Half, Floats> halves;
  Single x;
  x.vector[0] = hn::PromoteTo(Floats(), hn::LoadU(halves, from));
  x.vector[1] = hn::PromoteTo(Floats(), hn::LoadU(halves, from + kLanes / 2));
  return x;
}

LASTBIT_INLINE Single load_single(const Float16Code* from) {
  return load_halves(reinterpret_cast<const hwy::float16_t*>(from));
}

LASTBIT_INLINE Single load_single(const BFloat16Code* from) {
  return load_halves(reinterpret_cast<const hwy::bfloat16_t*>(from));
}

LASTBIT_INLINE void store(const Single& x, Float16Code* to) {
  const hn::Rebind<hwy::float16_t, Floats> tag;
  auto* halves = reinterpret_cast<hwy::float16_t*>(to);
  hn::StoreU(hn::DemoteTo(tag, x.vector[0]), tag, halves);
  hn::StoreU(hn::DemoteTo(tag, x.vector[1]), tag, halves + kLanes / 2);
}

LASTBIT_INLINE void store(const Single& x, BFloat16Code* to) {
  const hn::Repartition<std::uint16_t, Floats> tag;
  // The upper half of this sum is the nearest value, and a tie goes to even.
  const auto rounded = [&](int part) LASTBIT_LAMBDA {
    const FloatWords words;
    const auto bits = hn::BitCast(words, x.vector[part]);
    const auto is_odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    return hn::BitCast(tag, hn::Add(hn::Add(bits, hn::Set(words, 0x7fff)), is_odd));
  };
  hn::StoreU(hn::ConcatOdd(tag, rounded(1), rounded(0)), tag, reinterpret_cast<std::uint16_t*>(to));
}

LASTBIT_END_LANES
