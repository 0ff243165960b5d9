#pragma once

#include <cstring>
#include <random>
#include <vector>

#include "lastbit/call.h"
#include "naive/stored.h"

namespace lastbit::testing {

/// Normal values. With `specials`, about one in 2000 is -inf, +inf or NaN.
inline Tensor random_tensor(const Shape& shape, DType dtype, unsigned seed, bool specials = false) {
  Tensor tensor = Tensor::empty(shape, dtype);
  std::mt19937 generator(seed);
  std::normal_distribution<double> normal(0, 4);
  const double special[] = {-INFINITY, -INFINITY, INFINITY, NAN};
  naive::with_real_type(part_dtype(dtype), [&]<class T>(T) {
    auto* values = reinterpret_cast<T*>(tensor.data());
    for (std::int64_t i = 0; i < tensor.numel() * (is_complex(dtype) ? 2 : 1); ++i) {
      const bool is_special = specials && generator() % 2000 == 0;
      values[i] = T(is_special ? special[generator() % 4] : normal(generator));
    }
  });
  return tensor;
}

/// The bytes of a row-major tensor.
inline std::vector<std::byte> bits_of(const Tensor& tensor) {
  return {tensor.data(), tensor.data() + tensor.numel() * item_size(tensor.dtype())};
}

/// A call of any op, with random values in every input.
inline Call random_call(const Signature& op, DType dtype, const Shape& shape,
                        const Options& options, bool specials = false) {
  Call call{op.name, {}, options};
  for (unsigned input = 0; input < op.inputs.size(); ++input) {
    call.inputs.push_back(random_tensor(shape, dtype, input + 1, specials));
  }
  return call;
}

}  // namespace lastbit::testing
