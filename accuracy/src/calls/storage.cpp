#include "calls/storage.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <span>
#include <stdexcept>

#include "metric/format.h"

namespace lastbit::accuracy {
namespace {

// More than the widest store that a kernel could make past an end.
constexpr std::int64_t kGuardElements = 64;

// Eight bytes of it. Each real number there is a NaN with a payload that no arithmetic makes, and
// each integer is out of any range of indices. Float8 has no NaN to spare, and takes a common one.
std::uint64_t poison(DType dtype) {
  const std::int64_t size = item_size(part_dtype(dtype));
  if (size == 8) return 0x7ffd'ead0'beef'a5a5;
  if (size == 4) return 0x7fed'a5a5'7fed'a5a5;
  return size == 2 ? 0x7fe5'7fe5'7fe5'7fe5 : 0x7f7f'7f7f'7f7f'7f7f;
}

// The bytes begin with a real number, and are a whole number of them.
void fill_with_poison(std::span<std::byte> bytes, DType dtype) {
  const std::uint64_t pattern = poison(dtype);
  std::size_t at = 0;
  for (; at + 8 <= bytes.size(); at += 8) std::memcpy(&bytes[at], &pattern, 8);
  std::memcpy(bytes.data() + at, &pattern, bytes.size() - at);
}

bool is_poison(std::span<const std::byte> bytes, DType dtype) {
  const std::uint64_t pattern = poison(dtype);
  // It starts with the pattern, and repeats with the pattern's period.
  return std::memcmp(bytes.data(), &pattern, std::min<std::size_t>(bytes.size(), 8)) == 0 &&
         (bytes.size() <= 8 || std::memcmp(bytes.data(), &bytes[8], bytes.size() - 8) == 0);
}

// Calls visit(offset) with the byte offset of each real number, in row-major order with a complex
// one's parts together.
template <class Visit>
void walk(std::span<const std::int64_t> shape, std::span<const std::int64_t> strides, DType dtype,
          std::int64_t offset, Visit& visit) {
  const std::int64_t size = item_size(dtype);
  const std::int64_t count = shape.empty() ? 1 : shape[0];
  const std::int64_t step = count == 1 ? 0 : strides[0] * size;
  for (std::int64_t i = 0; i < count; ++i, offset += step) {
    if (shape.size() > 1) {
      walk(shape.subspan(1), strides.subspan(1), dtype, offset, visit);
      continue;
    }
    visit(offset);
    if (is_complex(dtype)) visit(offset + size / 2);
  }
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
  if (tensor.numel() == 0) return array;
  array.real.reserve(tensor.numel());
  array.imag.reserve(array.is_complex ? tensor.numel() : 0);
  bool is_imaginary = false;
  const auto read = [&, part = part_dtype(tensor.dtype())](std::int64_t offset) {
    (is_imaginary ? array.imag : array.real).push_back(read_element(tensor.data() + offset, part));
    is_imaginary = array.is_complex && !is_imaginary;
  };
  walk(tensor.shape(), tensor.strides(), tensor.dtype(), 0, read);
  return array;
}

template <class Visit>
void Storage::for_each_part(Visit visit) const {
  if (oracle::element_count(shape_) > 0) walk(shape_, strides_, dtype_, origin_, visit);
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
  has_gaps_ = layout.offset > 0 || extent != std::int64_t(oracle::element_count(shape));
  bytes_.resize((extent + layout.offset + 2 * kGuardElements) * item_size(dtype));
  fill_with_poison(bytes_, dtype);
}

Storage::Storage(const oracle::Array& values, DType dtype, const Layout& layout)
    : Storage(values.shape, dtype, layout) {
  if (values.real.empty()) return;
  std::size_t index = 0;
  bool is_imaginary = false;
  for_each_part([&, part = part_dtype(dtype)](std::int64_t offset) {
    write_element((is_imaginary ? values.imag : values.real)[index], &bytes_[offset], part);
    is_imaginary = values.is_complex && !is_imaginary;
    if (!is_imaginary) ++index;
  });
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

void Storage::clear() {
  for_each_part([&, size = item_size(part_dtype(dtype_))](std::int64_t offset) {
    std::memset(&bytes_[offset], 0, size);
  });
}

std::vector<bool> Storage::poisoned() const {
  const std::uint64_t pattern = poison(dtype_);
  std::vector<bool> flags;
  for_each_part([&, size = item_size(part_dtype(dtype_))](std::int64_t offset) {
    flags.push_back(bytes_[offset] == std::byte(pattern) &&
                    std::memcmp(&bytes_[offset], &pattern, size) == 0);
  });
  return flags;
}

bool Storage::has_intact_surroundings() const {
  const std::span all(bytes_);
  if (!has_gaps_) {
    const std::int64_t guard = kGuardElements * item_size(dtype_);
    return is_poison(all.first(guard), dtype_) && is_poison(all.last(guard), dtype_);
  }
  std::vector<std::byte> wiped = bytes_;
  for_each_part([&, size = item_size(part_dtype(dtype_))](std::int64_t offset) {
    fill_with_poison(std::span(wiped).subspan(offset, size), dtype_);
  });
  return is_poison(wiped, dtype_);
}

}  // namespace lastbit::accuracy
