// Reading and writing single elements of any dtype. Nothing here is meant to be fast.
#pragma once

#include <string_view>
#include <vector>

#include "core/nest.h"
#include "lastbit/tensors.h"

namespace lastbit {

Scalar read_scalar(const std::byte* at, DType dtype);

/// Throws std::invalid_argument for a value that an integer dtype, or a real one, cannot hold.
void write_scalar(const Scalar& value, std::byte* at, DType dtype);

std::complex<double> to_complex(const Scalar& value);

/// To the nearest value of a real floating-point dtype.
double rounded_to(double value, DType dtype);

/// Zero where the tensor is broadcast.
inline std::int64_t byte_stride(const Tensor& tensor, std::size_t dim) {
  return tensor.shape()[dim] < 2 ? 0 : tensor.strides()[dim] * item_size(tensor.dtype());
}

/// Walks the first tensor's shape. The second has that rank, and its sizes or 1.
Nest nest_over(const Tensor& first, const Tensor& second);

/// Calls visit(address in the first, address in the second) for each element, in any order.
template <class Visit>
void for_each_pair(const Tensor& first, const Tensor& second, Visit visit) {
  const Nest nest = nest_over(first, second);
  const Offsets& stride = nest.stride();
  nest.for_each_run(0, nest.count(), [&](std::int64_t, const Offsets& at, std::int64_t run) {
    for (std::int64_t i = 0; i < run; ++i) {
      visit(first.data() + at[0] + i * stride[0], second.data() + at[1] + i * stride[1]);
    }
  });
}

/// The tensor itself, or a copy of one on a GPU, for which it waits.
Tensor on_host(const Tensor& tensor);

/// Throws std::invalid_argument for a tensor on a GPU.
void require_on_host(std::string_view op, std::string_view argument, const Tensor& tensor);

/// Throws TypeError unless the tensor is int32 or int64.
void require_indices(std::string_view op, std::string_view argument, const Tensor& tensor);

/// In row-major order. Throws as require_indices() does.
std::vector<std::int64_t> read_indices(std::string_view op, std::string_view argument,
                                       const Tensor& tensor);

}  // namespace lastbit
