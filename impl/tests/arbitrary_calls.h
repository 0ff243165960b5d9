// Calls made from arbitrary bytes, sound or not, for the planner's property test and its fuzzer.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "core/plan.h"
#include "core/text.h"
#include "tensor/elements.h"

namespace lastbit::testing {

class CallMaker {
 public:
  explicit CallMaker(std::span<const std::uint8_t> bytes) : bytes_(bytes) {}

  /// Its tensors are small and real, or else vast and with no memory behind them.
  Call call() {
    static const std::vector<Signature> ops = signatures();
    const Signature& op = ops[below(std::ssize(ops))];
    const DType dtype = kDTypes[below(op.accepts_complex ? 6 : 4)];
    is_vast_ = rarely();
    const Shape shape = any_shape();
    Call made{op.name, {}, options(op, shape)};
    for (std::size_t input = op.primary(); input < op.inputs.size(); ++input) {
      made.inputs.push_back(tensor(input == op.primary() ? shape : near(shape), dtype));
    }
    if (op.primary() == 0) return made;
    const Call forward{op.name.substr(0, op.name.rfind('_')), made.inputs, made.options};
    made.inputs.insert(made.inputs.begin(), tensor(near(output_shape(forward)), dtype));
    return made;
  }

  /// With its dims in any order, gaps, reversals and repeats, in memory that has no byte to spare.
  Tensor tensor(const Shape& shape, DType dtype) {
    if (rarely()) dtype = static_cast<DType>(below(12));
    if (is_vast_) return phantom(shape, dtype);
    std::vector<std::size_t> order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    for (std::size_t& dim : order) std::swap(dim, order[below(std::ssize(order))]);

    Shape strides(shape.size());
    std::int64_t extent = 1;
    std::int64_t origin = 0;
    for (const std::size_t dim : order) {
      const std::int64_t step = rarely() ? 0 : one_of({1, 1, 1, 2, -1, -3});
      const std::int64_t last = std::max<std::int64_t>(shape[dim], 1) - 1;
      strides[dim] = extent * step;
      origin -= std::min<std::int64_t>(strides[dim] * last, 0);
      extent += std::abs(strides[dim]) * last;
    }
    const auto memory = std::make_shared<Tensor>(Tensor::empty({extent}, dtype));
    for (std::int64_t i = 0; i < extent; ++i) {
      const std::complex value(double(1 + i * 7 % 5) / 4,
                               is_complex(dtype) ? double(i % 3) / 4 : 0);
      write_scalar(value, memory->data() + i * item_size(dtype), dtype);
    }
    return Tensor::view(memory->data() + origin * item_size(dtype), dtype, shape, strides, memory);
  }

  [[nodiscard]] bool is_vast() const { return is_vast_; }

 private:
  std::int64_t below(std::int64_t bound) {
    return used_ < bytes_.size() ? bytes_[used_++] % bound : 0;
  }
  bool rarely() { return below(16) == 15; }
  std::int64_t one_of(std::initializer_list<std::int64_t> values) {
    return values.begin()[below(std::ssize(values))];
  }
  std::int64_t extreme() {
    return one_of({0, 1, -1, 2, 3, 1L << 20, 1L << 31, 1L << 32, 1L << 59, 1L << 60, -(1L << 60),
                   INT64_MAX, INT64_MIN});
  }

  Shape any_shape() {
    Shape shape(below(5));
    for (std::int64_t& size : shape) size = is_vast_ ? extreme() : rarely() ? 0 : 1 + below(4);
    if (!shape.empty() && !is_vast_) shape[below(std::ssize(shape))] *= one_of({1, 1, 9, 35});
    return shape;
  }

  // Mostly one that broadcasts to it.
  Shape near(Shape shape) {
    if (rarely()) return any_shape();
    for (std::int64_t& size : shape) size = below(8) == 7 ? 1 : size;
    if (!shape.empty() && rarely()) shape.erase(shape.begin());
    return shape;
  }

  Tensor phantom(const Shape& shape, DType dtype) {
    static std::byte nowhere[64];
    Shape strides = contiguous_strides(shape);
    for (std::int64_t& stride : strides) stride = below(4) == 3 ? extreme() : stride;
    return Tensor::view(nowhere + below(64), dtype, shape, strides);
  }

  Options options(const Signature& op, const Shape& shape) {
    const std::int64_t rank = std::max<std::int64_t>(std::ssize(shape), 1);
    Options made{.dim = Shape(one_of({1, 1, 1, 1, 2, 0})),
                 .keepdim = below(2) == 1,
                 .reduction = static_cast<Reduction>(below(3)),
                 .correction = double(below(3)),
                 .reduce = static_cast<Reduce>(below(5))};
    for (std::int64_t& dim : made.dim) dim = rarely() ? extreme() : below(2 * rank) - rank;
    if (op.takes("reduce") && !shape.empty()) made.segments = segments(shape);
    return made;
  }

  Segmentation segments(const Shape& shape) {
    // Boundaries are read, so there must be few.
    const std::int64_t axis = is_vast_ ? 0 : below(std::ssize(shape));
    const bool are_lengths = below(2) == 0;
    Shape sizes(shape.begin(), shape.begin() + axis);
    const std::int64_t width = sizes.emplace_back(below(5));
    const Tensor given = Tensor::empty(sizes, DType::int64);
    auto* values = reinterpret_cast<std::int64_t*>(given.data());
    const std::int64_t size = std::max<std::int64_t>(shape[axis], 0);
    for (std::int64_t i = 0, end = 0; i < given.numel(); ++i) {
      end = i % width == 0 ? 0 : end;
      const std::int64_t length = i % width == width - 1 ? size - end : (size - end) / 4 * below(5);
      end += length;
      values[i] = i < 4 && rarely() ? extreme() : are_lengths ? length : end;
    }
    Segmentation made{.axis = rarely() ? extreme() : axis, .unsafe = below(2) == 1};
    (are_lengths ? made.lengths : made.offsets) = given;
    if (rarely()) made.initial = 2;
    return made;
  }

  std::span<const std::uint8_t> bytes_;
  std::size_t used_ = 0;
  bool is_vast_ = false;
};

/// The address of an element, by arithmetic that owes nothing to the planner.
inline std::byte* element_at(const Tensor& tensor, std::int64_t row_major_index) {
  std::byte* at = tensor.data();
  for (std::size_t dim = tensor.rank(); dim-- > 0; row_major_index /= tensor.shape()[dim]) {
    at += row_major_index % tensor.shape()[dim] * tensor.strides()[dim] * item_size(tensor.dtype());
  }
  return at;
}

inline Tensor dense_copy(const Tensor& tensor) {
  Tensor copy = Tensor::empty(tensor.shape(), tensor.dtype());
  for (std::int64_t i = 0; i < tensor.numel(); ++i) {
    std::copy_n(element_at(tensor, i), item_size(tensor.dtype()), element_at(copy, i));
  }
  return copy;
}

enum class Fate : std::uint8_t { refused, planned, computed };

/// A call is either refused as a bad argument, or gives what dense copies of its inputs give.
/// Anything else throws. A stray access or an overflow is left to the sanitizers.
inline Fate check_arbitrary_call(std::span<const std::uint8_t> bytes) {
  CallMaker maker(bytes);
  Call call;
  std::optional<Tensor> out;
  try {
    call = maker.call();
    out = maker.tensor(output_shape(call), output_dtype(call));
    make_plan(call, out);
  } catch (const std::invalid_argument&) {
    return Fate::refused;
  } catch (const std::out_of_range&) {
    return Fate::refused;
  }
  if (maker.is_vast()) return Fate::planned;

  const Tensor got = run(call, out);
  for (Tensor& input : call.inputs) input = dense_copy(input);
  const Tensor expected = run(call);
  for (std::int64_t i = 0; i < got.numel(); ++i) {
    const auto a = to_complex(read_scalar(element_at(got, i), got.dtype()));
    const auto b = to_complex(read_scalar(element_at(expected, i), got.dtype()));
    // Strides change the order of sums, and so at most a last bit.
    const double ulp = item_size(got.dtype()) == 2 ? 0x1p-7 : 0x1p-22;
    if (a == b || std::abs(a - b) <= ulp * (std::abs(b) + 0x1p-3)) continue;
    if (std::isnan(a.real()) && std::isnan(b.real())) continue;
    throw std::logic_error(text(call.op, " in ", name(got.dtype()), " gives ", a, " at element ", i,
                                " of ", to_string(got.shape()), ", but dense inputs give ", b));
  }
  return Fate::computed;
}

}  // namespace lastbit::testing
