#include <array>
#include <cmath>
#include <cstring>

#include "core/float_mode.h"
#include "core/text.h"
#include "lastbit/errors.h"
#include "tensor/elements.h"

namespace lastbit {
namespace {

template <class ValueAt>
Tensor sequence(std::int64_t count, DType dtype, ValueAt value_at) {
  Tensor tensor = Tensor::empty({count}, dtype);
  for (std::int64_t i = 0; i < count; ++i) {
    write_scalar(value_at(i), tensor.data() + i * item_size(dtype), dtype);
  }
  return tensor;
}

double finite_bound(std::string_view argument, const Scalar& value) {
  const std::complex<double> z = to_complex(value);
  if (z.imag() == 0 && std::isfinite(z.real())) return z.real();
  throw std::invalid_argument(text("arange: ", argument, " is ",
                                   z.imag() == 0 ? text(z.real()) : text(z),
                                   ", but must be real and finite"));
}

template <class Number>
std::int64_t checked_count(Number count, Number distance, Number step) {
  if (distance != 0 && (distance < 0) != (step < 0)) {
    throw std::invalid_argument(
        text("arange: step is ", static_cast<double>(step), ", which leads away from end"));
  }
  if (!(count < Number{1L << 62}))
    throw std::invalid_argument("arange: the range has 2^62 elements or more");
  return static_cast<std::int64_t>(count);
}

Tensor integer_range(std::int64_t start, std::int64_t end, std::int64_t step, DType dtype) {
  __extension__ using Wide = __int128;
  const Wide distance = Wide{end} - start;
  const Wide count = distance / step + (distance % step != 0 ? 1 : 0);
  return sequence(checked_count<Wide>(count, distance, step), dtype,
                  [&](Wide i) { return static_cast<std::int64_t>(start + i * step); });
}

}  // namespace

Tensor zeros(const Shape& shape, DType dtype) { return full(shape, 0.0, dtype); }

Tensor full(const Shape& shape, const Scalar& value, std::optional<DType> dtype) {
  const StandardFloatMode mode;
  constexpr std::array kByKind = {DType::boolean, DType::int64, DType::float32, DType::complex64};
  const DType type = dtype.value_or(kByKind.at(value.index()));
  std::byte element[16];
  write_scalar(value, element, type);
  const std::complex<double> given = to_complex(value);
  const std::complex<double> stored = to_complex(read_scalar(element, type));
  if ((std::isfinite(given.real()) && std::isinf(stored.real())) ||
      (std::isfinite(given.imag()) && std::isinf(stored.imag()))) {
    throw std::invalid_argument(text("full: the value overflows ", name(type)));
  }
  Tensor tensor = Tensor::empty(shape, type);
  const std::int64_t size = item_size(type);
  for (std::int64_t i = 0; i < tensor.numel(); ++i)
    std::memcpy(tensor.data() + i * size, element, size);
  return tensor;
}

Tensor arange(const Scalar& start, const Scalar& end, const Scalar& step,
              std::optional<DType> dtype) {
  const StandardFloatMode mode;
  if (dtype && (dtype == DType::boolean || is_complex(*dtype))) {
    throw TypeError(text("arange: dtype is ", name(*dtype), ", but must be an integer or real"));
  }
  const double first = finite_bound("start", start);
  const double distance = finite_bound("end", end) - first;
  const double stride = finite_bound("step", step);
  if (stride == 0) throw std::invalid_argument("arange: step is 0");
  const auto whole = [](const Scalar& value) { return std::get_if<std::int64_t>(&value); };
  if (whole(start) && whole(end) && whole(step)) {
    return integer_range(*whole(start), *whole(end), *whole(step), dtype.value_or(DType::int64));
  }
  return sequence(checked_count(std::ceil(distance / stride), distance, stride),
                  dtype.value_or(DType::float32),
                  [&](std::int64_t i) { return std::fma(static_cast<double>(i), stride, first); });
}

Tensor linspace(double start, double end, std::int64_t steps, DType dtype) {
  const StandardFloatMode mode;
  if (steps < 0)
    throw std::invalid_argument(text("linspace: steps is ", steps, ", but must be at least 0"));
  if (dtype == DType::boolean) throw TypeError("linspace: dtype is bool, but must be a number's");
  // Each half counts from its own end, so both ends are exact. The distance may overflow a double.
  const long double distance = static_cast<long double>(end) - start;
  return sequence(steps, dtype, [&](std::int64_t i) {
    if (i == 0 || i == steps - 1) return i == 0 ? start : end;
    return static_cast<double>(i < steps / 2 ? start + distance * i / (steps - 1)
                                             : end - distance * (steps - 1 - i) / (steps - 1));
  });
}

}  // namespace lastbit
