// segment_reduce and its backward op. The dim that a family chose becomes the axis.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "inputs/families/families.h"

namespace lastbit::accuracy::segment_reduce_suite {
namespace {

enum class Cutting : std::uint8_t { whole, even, anywhere, skewed };

// `count` + 1 offsets from 0 to `size`.
Shape draw_offsets(std::int64_t size, std::int64_t count, Cutting cutting, Random& random) {
  Shape offsets(count + 1, size);
  offsets[0] = 0;
  for (std::int64_t i = 1; i < count; ++i) {
    const double skewed = std::pow(random.uniform(0, 1), 12) * static_cast<double>(size);
    offsets[i] = cutting == Cutting::even       ? size * i / count
                 : cutting == Cutting::anywhere ? random.below(size + 1)
                                                : static_cast<std::int64_t>(skewed);
  }
  std::ranges::sort(offsets);
  return offsets;
}

oracle::Segments draw_segments(const Shape& shape, std::int64_t axis, bool is_whole,
                               Random& random) {
  constexpr std::array kCuttings = {Cutting::even, Cutting::anywhere, Cutting::skewed};
  const std::int64_t size = shape[axis];
  const Cutting cutting = is_whole ? Cutting::whole : random.pick(kCuttings);
  const std::int64_t count =
      is_whole ? 1 : 2 + size / static_cast<std::int64_t>(random.pick({1, 3, 20, 64, 3000}));
  oracle::Segments segments{
      {shape.begin(), shape.begin() + axis}, {}, is_whole || random.one_in(2)};
  const std::size_t batches = oracle::element_count(segments.shape);
  // Without their first and last, offsets leave some of the data uncovered.
  const std::int64_t trimmed = !segments.are_lengths && count > 2 && random.one_in(2) ? 1 : 0;
  for (std::size_t batch = 0; batch < batches; ++batch) {
    Shape offsets = draw_offsets(size, count, cutting, random);
    if (segments.are_lengths)
      std::adjacent_difference(offsets.begin(), offsets.end(), offsets.begin());
    segments.values.insert(segments.values.end(),
                           offsets.begin() + (segments.are_lengths ? 1 : trimmed),
                           offsets.end() - trimmed);
  }
  segments.shape.push_back(segments.are_lengths ? count : count + 1 - 2 * trimmed);
  return segments;
}

void cut(Context& context, Case& made) {
  Random& random = context.random;
  Shape& shape = made.inputs[0].shape;
  if (shape.empty()) shape = {1};
  const std::int64_t axis = (made.dim[0] + std::ssize(shape)) % std::ssize(shape);
  const std::string reduce(name(kReduces[context.variant]));
  made.attributes = {{"reduce", reduce}, {"axis", axis}};

  // A whole row keeps its family's pattern.
  const bool is_named = !made.label.empty();
  const bool is_whole = is_named || made.has_fixed_rows || random.one_in(2);
  const DType index_dtype = random.one_in(2) ? DType::int32 : DType::int64;
  made.boundaries = boundaries_input(draw_segments(shape, axis, is_whole, random), index_dtype);
  if (is_named) {
    made.label += text(", ", reduce);
  } else if (random.one_in(4)) {
    made.attributes["initial"] = round_to(random.pick({0, 1, 4, random.normal()}), context.format);
  }
}

void cut_with_gradient(Context& context, Case& made) {
  cut(context, made);
  oracle::Array gradient = gradient_like(forward_shape("segment_reduce", made), context);
  if (!made.label.empty()) gradient.real = {-1};
  made.inputs.insert(made.inputs.begin(), std::move(gradient));
}

[[maybe_unused]] const std::array kSuites = {
    Registry<Suite>({"segment_reduce", "the sum, mean, min, max or product of each segment",
                     total_families(), running_sum("the sum of the segment"), cut,
                     kReduces.size()}),
    Registry<Suite>({"segment_reduce_backward", "the derivative of segment_reduce, in reverse mode",
                     joined({total_families(), picked(gradient_families(),
                                                      {"extreme_gradients", "special_gradients"})}),
                     Axis{"data", [](const auto& inputs) { return inputs[0]; }}, cut_with_gradient,
                     kReduces.size()})};

}  // namespace
}  // namespace lastbit::accuracy::segment_reduce_suite
