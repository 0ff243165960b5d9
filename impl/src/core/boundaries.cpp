// Checks a segment op's lengths or offsets. The engines trust what comes out of here.
#include <algorithm>
#include <cmath>
#include <span>

#include "core/checks.h"
#include "core/text.h"
#include "tensor/elements.h"

namespace lastbit {
namespace {

class BoundaryReader {
 public:
  BoundaryReader(const Call& call, const Shape& shape)
      : op_(call.op),
        given_(call.options.segments),
        shape_(shape),
        argument_(given_.lengths ? "lengths" : "offsets") {}

  [[nodiscard]] Boundaries read(const Tensor& data) const {
    if (given_.lengths.has_value() == given_.offsets.has_value()) {
      refuse("give either lengths or offsets", given_.lengths ? ", not both" : "");
    }
    const Tensor& tensor = given_.lengths ? given_.lengths.value() : given_.offsets.value();
    check_device(op_, "data", data, argument_, tensor);
    const std::size_t axis = checked_axis(tensor);
    const std::int64_t width = tensor.shape().back();
    if (given_.offsets && width == 0) refuse("offsets are empty, but must have at least a start");

    const std::vector<std::int64_t> values = read_indices(op_, argument_, tensor);
    Boundaries made{axis, given_.lengths ? width : width - 1, {}};
    std::int64_t batches = 1;
    for (std::size_t dim = 0; dim < axis; ++dim) batches *= shape_[dim];
    made.offsets.reserve(batches * (made.per_batch + 1));
    for (std::int64_t batch = 0; batch < batches; ++batch) {
      const auto row = std::span(values).subspan(batch * width, width);
      given_.lengths ? add_lengths(row, made) : add_offsets(row, made);
    }
    return made;
  }

 private:
  template <class... Pieces>
  [[noreturn]] void refuse(const Pieces&... pieces) const {
    throw std::invalid_argument(text(op_, ": ", pieces...));
  }

  [[nodiscard]] std::size_t checked_axis(const Tensor& tensor) const {
    if (tensor.rank() == 0 || tensor.rank() > shape_.size()) {
      refuse(argument_, " of shape ", to_string(tensor.shape()),
             " must have at least one dim, and no more than data of shape ", to_string(shape_));
    }
    const std::int64_t axis = std::ssize(tensor.shape()) - 1;
    if (given_.axis != axis && given_.axis != axis - std::ssize(shape_)) {
      refuse("axis is ", given_.axis, ", but must be ", axis, ", the last dim of ", argument_,
             " of shape ", to_string(tensor.shape()));
    }
    if (!std::equal(shape_.begin(), shape_.begin() + axis, tensor.shape().begin())) {
      refuse(argument_, " have shape ", to_string(tensor.shape()), " but data has ",
             to_string(shape_), "; the leading dimensions must match");
    }
    return axis;
  }

  void add_lengths(std::span<const std::int64_t> lengths, Boundaries& made) const {
    const std::int64_t size = shape_[made.axis];
    std::int64_t end = 0;
    made.offsets.push_back(0);
    for (const std::int64_t length : lengths) {
      if (length < 0) refuse("lengths hold ", length, ", but none may be negative");
      if (length > size - end)
        refuse("lengths sum to more than ", size, ", the size of data's axis");
      made.offsets.push_back(end += length);
    }
    if (end < size && !given_.unsafe) {
      refuse("lengths sum to ", end, ", but data's axis has size ", size);
    }
  }

  void add_offsets(std::span<const std::int64_t> offsets, Boundaries& made) const {
    const std::int64_t size = shape_[made.axis];
    std::int64_t previous = 0;
    for (const std::int64_t offset : offsets) {
      if (offset < 0 || offset > size) {
        refuse("offsets hold ", offset, ", but must be from 0 to ", size,
               ", the size of data's axis");
      }
      if (offset < previous) refuse("offsets decrease, from ", previous, " to ", offset);
      made.offsets.push_back(previous = offset);
    }
  }

  const std::string& op_;
  const Segmentation& given_;
  const Shape& shape_;
  std::string argument_;
};

}  // namespace

Geometry along_segments(const Call& call, const Shape& shape) {
  const Tensor& data = call.inputs.back();
  const double initial = call.options.segments.initial.value_or(0);
  if (std::isfinite(initial) && std::isinf(rounded_to(initial, data.dtype()))) {
    throw std::invalid_argument(
        text(call.op, ": initial is ", initial, ", which overflows ", name(data.dtype())));
  }
  Boundaries boundaries = BoundaryReader(call, shape).read(data);
  std::vector<bool> in_row(shape.size());
  in_row[boundaries.axis] = true;
  return {std::move(in_row), true, true, std::move(boundaries)};
}

}  // namespace lastbit
