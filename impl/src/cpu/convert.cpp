// Compiled once for each target.
#include "cpu/convert.h"

#include "math/half.h"

LASTBIT_BEGIN_LANES
namespace {

template <class Stored>
void widen_native(const std::byte* from, std::int64_t count, double* to) {
  const auto* elements = reinterpret_cast<const Stored*>(from);
  for (std::int64_t i = 0; i < count; i += kLanes) store(load(elements + i), to + i);
}

template <class Format>
void widen_half(const std::byte* from, std::int64_t count, double* to) {
  const auto* codes = reinterpret_cast<const std::uint16_t*>(from);
  for (std::int64_t i = 0; i < count; i += kLanes) store(Format::decode(load(codes + i)), to + i);
}

// Which NaN an instruction passes on depends on the order of its operands, so on the compiler.
LASTBIT_INLINE Real load_result(const double* from) {
  const Real x = load(from);
  return select(x == x, x, kNaN);  // NOLINT(misc-redundant-expression)
}

template <class Stored>
void narrow_native(const double* from, std::int64_t count, std::byte* to) {
  auto* elements = reinterpret_cast<Stored*>(to);
  for (std::int64_t i = 0; i < count; i += kLanes) store(load_result(from + i), elements + i);
}

template <class Format>
void narrow_half(const double* from, std::int64_t count, std::byte* to) {
  auto* codes = reinterpret_cast<std::uint16_t*>(to);
  for (std::int64_t i = 0; i < count; i += kLanes) {
    store(Format::encode(load_result(from + i)), codes + i);
  }
}

void widen(DType dtype, const std::byte* from, std::int64_t count, double* to) {
  if (dtype == DType::float16) return widen_half<Float16>(from, count, to);
  if (dtype == DType::bfloat16) return widen_half<BFloat16>(from, count, to);
  if (dtype == DType::float32) return widen_native<float>(from, count, to);
  widen_native<double>(from, count, to);
}

void narrow(DType dtype, const double* from, std::int64_t count, std::byte* to) {
  if (dtype == DType::float16) return narrow_half<Float16>(from, count, to);
  if (dtype == DType::bfloat16) return narrow_half<BFloat16>(from, count, to);
  if (dtype == DType::float32) return narrow_native<float>(from, count, to);
  narrow_native<double>(from, count, to);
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
