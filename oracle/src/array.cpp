#include "oracle/array.h"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace lastbit::oracle {
namespace {

// Every index in `indices`, followed in turn by `size` steps of `stride`.
std::vector<std::size_t> extend(const std::vector<std::size_t>& indices, std::int64_t size,
                                std::size_t stride) {
  std::vector<std::size_t> extended;
  extended.reserve(indices.size() * size);
  for (const std::size_t index : indices) {
    for (std::int64_t step = 0; step < size; ++step) extended.push_back(index + step * stride);
  }
  return extended;
}

std::size_t stride_of(const Sizes& shape, std::size_t dim) {
  return element_count(Sizes(shape.begin() + static_cast<std::ptrdiff_t>(dim) + 1, shape.end()));
}

}  // namespace

std::size_t element_count(const Sizes& shape) {
  std::size_t count = 1;
  for (const std::int64_t size : shape) count *= static_cast<std::size_t>(size);
  return count;
}

Array broadcast(const Array& array, const Sizes& shape) {
  if (array.shape == shape) return array;
  if (array.shape.size() > shape.size()) throw std::invalid_argument("oracle: cannot broadcast");
  Sizes own(shape.size() - array.shape.size(), 1);
  own.insert(own.end(), array.shape.begin(), array.shape.end());

  std::vector<std::size_t> sources = {0};
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    if (own[dim] != 1 && own[dim] != shape[dim]) {
      throw std::invalid_argument("oracle: cannot broadcast");
    }
    sources = extend(sources, shape[dim], own[dim] == 1 ? 0 : stride_of(own, dim));
  }
  Array repeated{shape, {}, {}, array.is_complex};
  for (const std::size_t source : sources) {
    repeated.real.push_back(array.real[source]);
    if (array.is_complex) repeated.imag.push_back(array.imag[source]);
  }
  return repeated;
}

Sizes joint_shape(const std::vector<Array>& arrays) {
  Sizes joint;
  for (const Array& array : arrays) {
    const Sizes& own = array.shape;
    if (joint.size() < own.size()) joint.insert(joint.begin(), own.size() - joint.size(), 1);
    for (std::size_t back = 1; back <= own.size(); ++back) {
      std::int64_t& size = joint[joint.size() - back];
      if (size == 1) size = own[own.size() - back];
    }
  }
  return joint;
}

Rows::Rows(const Sizes& shape, const Sizes& dims)
    : shape_(shape), in_row_(std::max<std::size_t>(shape.size(), 1)), starts_{0}, steps_{0} {
  const auto rank = static_cast<std::int64_t>(in_row_.size());
  for (const std::int64_t dim : dims) {
    if (dim < -rank || dim >= rank) {
      throw std::out_of_range("oracle: no dim " + std::to_string(dim));
    }
    in_row_[(dim + rank) % rank] = true;
  }
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    std::vector<std::size_t>& indices = in_row_[dim] ? steps_ : starts_;
    indices = extend(indices, shape[dim], stride_of(shape, dim));
  }
}

Rows::Rows(const Sizes& shape, const Segments& segments, bool has_gaps) : shape_(shape) {
  const std::size_t axis = segments.shape.size() - 1;
  const std::int64_t size = shape[axis];
  const std::size_t channels = stride_of(shape, axis);
  steps_ = extend({0}, size, channels);

  struct Span {
    std::size_t batch;
    std::int64_t first;
    std::int64_t end;
  };
  const auto add = [&](const Span& span) {
    for (std::size_t channel = 0; channel < channels; ++channel) {
      starts_.push_back((span.batch * size + span.first) * channels + channel);
      lengths_.push_back(span.end - span.first);
    }
  };
  std::vector<Span> gaps;
  auto next = segments.values.begin();
  const std::size_t batches = element_count({segments.shape.begin(), segments.shape.end() - 1});
  for (std::size_t batch = 0; batch < batches; ++batch) {
    std::int64_t first = segments.are_lengths ? 0 : *next++;
    gaps.push_back({batch, 0, first});
    for (std::int64_t segment = 0; segment < segments.per_batch(); ++segment) {
      const std::int64_t end = *next++ + (segments.are_lengths ? first : 0);
      add({batch, first, end});
      first = end;
    }
    gaps.push_back({batch, first, size});
  }
  first_gap_ = count();
  for (const Span& gap : gaps) {
    if (has_gaps && gap.end > gap.first) add(gap);
  }
}

Sizes Rows::reduced_shape(bool keepdim) const {
  Sizes reduced;
  for (std::size_t dim = 0; dim < shape_.size(); ++dim) {
    if (!in_row_[dim] || keepdim) reduced.push_back(in_row_[dim] ? 1 : shape_[dim]);
  }
  return reduced;
}

}  // namespace lastbit::oracle
