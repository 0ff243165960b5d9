#include "accuracy/storage.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <stdexcept>

#include "accuracy/format.h"

namespace lastbit::accuracy {
namespace {

// More than the widest store that a kernel could make past an end.
constexpr std::int64_t kGuardElements = 64;

// A NaN with a payload that no arithmetic makes.
std::vector<std::byte> poison(DType part) {
  const std::uint64_t bits = part == DType::float64   ? 0x7ffd'ead0'beef'a5a5
                             : part == DType::float32 ? 0x7fed'a5a5
                                                      : 0x7fe5;
  std::vector<std::byte> bytes(item_size(part));
  std::memcpy(bytes.data(), &bits, bytes.size());
  return bytes;
}

// The byte offset of each real number, in row-major order with a complex one's parts together.
std::vector<std::int64_t> offsets_of(const Shape& shape, const Shape& strides, DType dtype,
                                     std::int64_t origin) {
  std::vector<std::int64_t> offsets = {origin};
  const auto extend = [&](std::int64_t size, std::int64_t stride) {
    std::vector<std::int64_t> longer;
    longer.reserve(offsets.size() * size);
    for (const std::int64_t offset : offsets) {
      for (std::int64_t i = 0; i < size; ++i) longer.push_back(offset + i * stride);
    }
    offsets = std::move(longer);
  };
  if (oracle::element_count(shape) == 0) return {};
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    extend(shape[dim], shape[dim] == 1 ? 0 : strides[dim] * item_size(dtype));
  }
  if (is_complex(dtype)) extend(2, item_size(dtype) / 2);
  return offsets;
}

}  // namespace

void require_host(const Tensor& tensor) {
  if (tensor.device().is_cuda()) {
    throw std::invalid_argument("arrays on a GPU cannot be graded; copy them to the host first");
  }
}

oracle::Array read_array(const Tensor& tensor) {
  require_host(tensor);
  oracle::Array array{tensor.shape(), {}, {}, is_complex(tensor.dtype())};
  bool is_imaginary = false;
  for (const std::int64_t offset :
       offsets_of(tensor.shape(), tensor.strides(), tensor.dtype(), 0)) {
    const double value = read_element(tensor.data() + offset, part_dtype(tensor.dtype()));
    (is_imaginary ? array.imag : array.real).push_back(value);
    is_imaginary = array.is_complex && !is_imaginary;
  }
  return array;
}

Storage::Storage(const Shape& shape, DType dtype, const Layout& layout)
    : dtype_(dtype), shape_(shape), strides_(shape.size()) {
  std::vector<std::size_t> order = layout.order;
  if (order.empty()) {
    order.resize(shape.size());
    std::iota(order.begin(), order.end(), 0);
  }
  std::int64_t extent = 1;
  std::int64_t origin = kGuardElements + layout.offset;
  for (auto dim = order.rbegin(); dim != order.rend(); ++dim) {
    const std::int64_t step = layout.steps.empty() ? 1 : layout.steps[*dim];
    const std::int64_t size = std::max<std::int64_t>(shape[*dim], 1);
    strides_[*dim] = extent * step;
    if (step < 0) origin -= strides_[*dim] * (size - 1);
    if (step != 0) extent *= size * std::abs(step);
  }
  origin_ = origin * item_size(dtype);

  const std::vector<std::byte> pattern = poison(part_dtype(dtype));
  bytes_.resize((extent + layout.offset + 2 * kGuardElements) * item_size(dtype));
  for (std::size_t at = 0; at < bytes_.size(); at += pattern.size()) {
    std::memcpy(&bytes_[at], pattern.data(), pattern.size());
  }
}

Storage::Storage(const oracle::Array& values, DType dtype, const Layout& layout)
    : Storage(values.shape, dtype, layout) {
  const std::vector<std::int64_t> offsets = part_offsets();
  const std::size_t parts = values.is_complex ? 2 : 1;
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    const double value = (i % parts == 0 ? values.real : values.imag)[i / parts];
    write_element(value, &bytes_[offsets[i]], part_dtype(dtype));
  }
}

Tensor Storage::memory() {
  return Tensor::view(bytes_.data(), dtype_, {std::ssize(bytes_) / item_size(dtype_)});
}

Tensor Storage::tensor() { return Tensor::view(bytes_.data() + origin_, dtype_, shape_, strides_); }

// The vector's own comparison goes byte by byte.
bool Storage::operator==(const Storage& other) const {
  return bytes_.size() == other.bytes_.size() &&
         std::memcmp(bytes_.data(), other.bytes_.data(), bytes_.size()) == 0;
}

std::vector<std::int64_t> Storage::part_offsets() const {
  return offsets_of(shape_, strides_, dtype_, origin_);
}

std::vector<bool> Storage::unwritten() const {
  const std::vector<std::byte> pattern = poison(part_dtype(dtype_));
  std::vector<bool> flags;
  for (const std::int64_t offset : part_offsets()) {
    flags.push_back(std::equal(pattern.begin(), pattern.end(), bytes_.begin() + offset));
  }
  return flags;
}

bool Storage::has_intact_surroundings() const {
  const std::vector<std::byte> pattern = poison(part_dtype(dtype_));
  std::vector<std::byte> wiped = bytes_;
  for (const std::int64_t offset : part_offsets()) {
    std::copy(pattern.begin(), pattern.end(), wiped.begin() + offset);
  }
  // All poison is the same as starting with it and repeating with its period.
  return std::equal(pattern.begin(), pattern.end(), wiped.begin()) &&
         std::equal(wiped.begin() + std::ssize(pattern), wiped.end(), wiped.begin());
}

}  // namespace lastbit::accuracy
