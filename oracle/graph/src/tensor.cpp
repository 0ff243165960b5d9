#include "tensor.h"

#include <sys/mman.h>

#include <cstdlib>

#include "cell.h"

namespace lastbit::oracle::graph {
namespace {

// Faults on small pages would cost as much as the arithmetic that fills them.
template <class T>
std::shared_ptr<T[]> allocate(std::size_t count) {
  constexpr std::size_t kHugePage = 2 << 20;
  const std::size_t alignment = count * sizeof(T) >= 2 * kHugePage ? kHugePage : 64;
  const std::size_t bytes = (count * sizeof(T) / alignment + 1) * alignment;
  void* memory = std::aligned_alloc(alignment, bytes);
  if (memory == nullptr) throw std::bad_alloc();
  if (alignment == kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);
  return {static_cast<T*>(memory), [](T* unused) { std::free(unused); }};
}

}  // namespace

Tensor::Tensor(const Sizes& shape)
    : shape_(shape), runs_{{static_cast<std::int64_t>(element_count(shape)), 1}} {}

Tensor Tensor::of_cells(const Sizes& shape) {
  Tensor tensor(shape);
  tensor.cells_ = allocate<Cell>(tensor.size());
  return tensor;
}

Tensor Tensor::of_doubles(const Sizes& shape) {
  Tensor tensor(shape);
  tensor.owned_doubles_ = allocate<double>(tensor.size());
  tensor.doubles_ = tensor.owned_doubles_.get();
  return tensor;
}

Tensor Tensor::borrowing(const Step& data) {
  Tensor tensor(data.shape);
  tensor.doubles_ = data.values.data();
  return tensor;
}

bool Tensor::is_dense() const { return runs_.size() == 1 && runs_[0].stride == 1; }

void Tensor::set_strides(const Sizes& strides) {
  runs_.clear();
  for (std::size_t dim = shape_.size(); dim-- > 0;) {
    if (shape_[dim] == 1) continue;
    if (!runs_.empty() && strides[dim] == runs_.back().size * runs_.back().stride) {
      runs_.back().size *= shape_[dim];
    } else {
      runs_.push_back({shape_[dim], strides[dim]});
    }
  }
  if (runs_.empty()) runs_.push_back({1, 1});
}

Tensor Tensor::view(const Step& view) const {
  if (element_count(view.shape) == 0) return of_doubles(view.shape);
  Tensor result = *this;
  result.shape_ = view.shape;
  result.offset_ += view.offset;
  result.set_strides(view.strides);
  return result;
}

std::span<const Cell> Tensor::read(std::size_t first, std::size_t count,
                                   std::vector<Cell>& scratch) const {
  if (scratch.size() < count) scratch.resize(count);
  const auto [length, stride] = runs_[0];
  for (std::size_t done = 0; done < count;) {
    auto rest = static_cast<std::int64_t>(first + done);
    const std::size_t run = std::min<std::size_t>(count - done, length - rest % length);
    std::int64_t at = offset_;
    for (const Run& each : runs_) {
      at += rest % each.size * each.stride;
      rest /= each.size;
    }
    if (!is_exact() && stride == 1 && run == count) return {&cells_[at], count};
    Cell* out = &scratch[done];
    if (is_exact()) {
      for (std::size_t i = 0; i < run; ++i, at += stride) out[i] = exactly(doubles_[at]);
    } else {
      for (std::size_t i = 0; i < run; ++i, at += stride) out[i] = cells_[at];
    }
    done += run;
  }
  return {scratch.data(), count};
}

void Tensor::write(std::size_t first, std::span<const Cell> cells) const {
  if (is_exact()) {
    std::ranges::transform(cells, owned_doubles_.get() + offset_ + first, &Cell::mid);
  } else {
    std::ranges::copy(cells, cells_.get() + offset_ + first);
  }
}

}  // namespace lastbit::oracle::graph
