// Compiled once for each target.
#include "cpu/convert.h"

#include "lanes/stored.h"

LASTBIT_BEGIN_LANES
namespace {

template <class Stored>
void widen_from(const std::byte* from, std::int64_t count, double* to) {
  const auto* elements = reinterpret_cast<const Stored*>(from);
  for (std::int64_t i = 0; i < count; i += kLanes) store(load(elements + i), to + i);
}

template <class Stored>
void narrow_to(const double* from, std::int64_t count, std::byte* to) {
  auto* elements = reinterpret_cast<Stored*>(to);
  for (std::int64_t i = 0; i < count; i += kLanes) store_result(load(from + i), elements + i);
}

void widen(DType dtype, const std::byte* from, std::int64_t count, double* to) {
  if (dtype == DType::float64) return widen_from<double>(from, count, to);
  with_narrow_type(dtype, [&]<class Stored>(Stored) { widen_from<Stored>(from, count, to); });
}

void narrow(DType dtype, const double* from, std::int64_t count, std::byte* to) {
  if (dtype == DType::float64) return narrow_to<double>(from, count, to);
  with_narrow_type(dtype, [&]<class Stored>(Stored) { narrow_to<Stored>(from, count, to); });
}

}  // namespace
LASTBIT_END_LANES

namespace lastbit::cpu {

template <>
const Converter& converter<Target::LASTBIT_TARGET>() {
  static constexpr Converter kConverter{LASTBIT_TARGET::widen, LASTBIT_TARGET::narrow};
  return kConverter;
}

}  // namespace lastbit::cpu
