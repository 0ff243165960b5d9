#pragma once

#include <cstdlib>
#include <cstring>
#include <random>
#include <vector>

#include "lastbit/call.h"
#include "naive/stored.h"

namespace lastbit::testing {

/// Whether tests take every case, as under `ci/test --slow`, and not a sample.
inline bool takes_every_case() { return std::getenv("LASTBIT_TEST_EVERY_CASE") != nullptr; }

struct Workload {
  Shape shape;
  Options options;
};

/// Enough to reach every strategy of every engine, with several tasks in each.
inline const std::vector<Workload> kWorkloads = {
    {{150'001}, {.dim = {0}, .reduction = Reduction::none}},
    {{3, 70'001}, {.dim = {1}, .reduction = Reduction::sum, .reduce = Reduce::max}},
    {{70, 1'000}, {.dim = {1}, .reduction = Reduction::mean, .reduce = Reduce::prod}},
    {{2'100, 40}, {.dim = {0}, .reduction = Reduction::none}},
    {{9'000, 7}, {.dim = {1}, .reduction = Reduction::mean, .reduce = Reduce::mean}},
    {{4, 10, 131}, {.dim = {2}, .reduction = Reduction::none, .reduce = Reduce::max}},
    {{30, 50, 33}, {.dim = {1}, .reduction = Reduction::sum, .reduce = Reduce::min}}};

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

/// Lengths along a dim: some empty, some short, and some with a large share of the row.
inline Segmentation random_segments(const Shape& shape, std::int64_t axis) {
  Shape sizes(shape.begin(), shape.begin() + axis);
  const std::int64_t count = sizes.emplace_back(shape[axis] / 50 + 2);
  const Tensor lengths = Tensor::empty(sizes, DType::int32);
  auto* values = reinterpret_cast<std::int32_t*>(lengths.data());
  std::mt19937 generator(7);
  for (std::int64_t i = 0, left = 0; i < lengths.numel(); ++i) {
    left = i % count == 0 ? shape[axis] : left;
    const std::int64_t most = generator() % 8 == 0 ? left / 2 : std::min<std::int64_t>(left, 40);
    values[i] = static_cast<std::int32_t>(i % count == count - 1 ? left : generator() % (most + 1));
    left -= values[i];
  }
  return {.lengths = lengths, .axis = axis};
}

/// A call of any op, with random values in every input. Segments cut the first of `options.dim`.
inline Call random_call(const Signature& op, DType dtype, const Shape& shape,
                        const Options& options, bool specials = false) {
  Call call{op.name, {}, options};
  if (op.takes("reduce")) call.options.segments = random_segments(shape, options.dim[0]);
  for (unsigned input = op.primary(); input < op.inputs.size(); ++input) {
    call.inputs.push_back(random_tensor(shape, dtype, input + 1, specials));
  }
  if (op.primary() == 0) return call;
  const Call forward{op.name.substr(0, op.name.rfind('_')), call.inputs, call.options};
  call.inputs.insert(call.inputs.begin(), random_tensor(output_shape(forward), dtype, 1, specials));
  return call;
}

}  // namespace lastbit::testing
