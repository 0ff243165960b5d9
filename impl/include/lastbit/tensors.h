// Making, viewing, testing and printing tensors of any dtype. docs/tensors.md has the rules.
// Views, item() and printing take tensors on a GPU too; the others only those on the host.
#pragma once

#include <complex>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lastbit/tensor.h"

namespace lastbit {

using Scalar = std::variant<bool, std::int64_t, double, std::complex<double>>;

Tensor zeros(const Shape& shape, DType dtype = DType::float32);

/// With no dtype, the value's kind chooses bool, int64, float32 or complex64.
Tensor full(const Shape& shape, const Scalar& value, std::optional<DType> dtype = {});

/// start, start + step, ... short of `end`. With no dtype, int64 if all three are integers.
Tensor arange(const Scalar& start, const Scalar& end, const Scalar& step = std::int64_t{1},
              std::optional<DType> dtype = {});

Tensor linspace(double start, double end, std::int64_t steps, DType dtype = DType::float32);

// These three return views.

Tensor narrow(const Tensor& input, std::int64_t dim, std::int64_t start, std::int64_t length);

/// As Python's input[start:end:step] along the dim.
Tensor slice(const Tensor& input, std::int64_t dim, std::int64_t start = 0,
             std::int64_t end = INT64_MAX, std::int64_t step = 1);

/// Drops those of the dims that have size 1.
Tensor squeeze(const Tensor& input, const std::vector<std::int64_t>& dim);

Tensor index_select(const Tensor& input, std::int64_t dim, const Tensor& index);
Tensor cat(const std::vector<Tensor>& tensors, std::int64_t dim = 0);

/// Over every dim by default, and over none for an empty list.
Tensor any(const Tensor& input, const std::optional<std::vector<std::int64_t>>& dim = {},
           bool keepdim = false);
Tensor all(const Tensor& input, const std::optional<std::vector<std::int64_t>>& dim = {},
           bool keepdim = false);

/// Whether the shapes match and all elements compare equal. The dtypes must match.
bool equal(const Tensor& input, const Tensor& other);

/// The value of a tensor with exactly one element.
Scalar item(const Tensor& input);

/// As PyTorch prints it. Only the elements that are shown are read.
std::string format_tensor(const Tensor& tensor);
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

}  // namespace lastbit
