#include "inputs.h"

#include <random>

#include "naive/stored.h"

namespace lastbit::perf {
namespace {

// A prime period: too long for a branch predictor to learn, and much quicker to fill than 1e7
// draws.
constexpr std::int64_t kPeriod = 262'147;

template <class Draw>
Tensor filled(const Shape& shape, DType dtype, Draw draw, std::uint64_t seed = 1) {
  Tensor tensor = Tensor::empty(shape, dtype);
  const std::int64_t count = tensor.numel() * (is_complex(dtype) ? 2 : 1);
  std::mt19937_64 generator(seed);
  naive::with_real_type(part_dtype(dtype), [&]<class T>(T) {
    auto* values = reinterpret_cast<T*>(tensor.data());
    for (std::int64_t i = 0; i < count; ++i) {
      values[i] = i < kPeriod ? T(draw(generator)) : values[i - kPeriod];
    }
  });
  return tensor;
}

}  // namespace

Tensor normal(const Shape& shape, DType dtype, std::uint64_t seed) {
  return filled(shape, dtype, std::normal_distribution<double>(), seed);
}

Tensor fractions(const Shape& shape, DType dtype) {
  return filled(shape, dtype, std::uniform_real_distribution<double>(0.1, 0.9));
}

Tensor signs(const Shape& shape, DType dtype) {
  return filled(shape, dtype, [](auto& generator) { return generator() % 2 == 0 ? 1.0 : -1.0; });
}

}  // namespace lastbit::perf
