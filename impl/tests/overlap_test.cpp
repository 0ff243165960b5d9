#include "core/overlap.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <array>
#include <set>

namespace lastbit {
namespace {

std::array<std::byte, 1 << 13> memory;

Tensor random_view() {
  Shape shape;
  Shape strides;
  for (int rank = *rc::gen::inRange(0, 4); rank > 0; --rank) {
    shape.push_back(*rc::gen::element(0, 1, 2, 2, 3, 3, 4));
    strides.push_back(*rc::gen::resize(100, rc::gen::inRange(-9, 10)));
  }
  const int offset = *rc::gen::resize(100, rc::gen::inRange(0, 60));
  return Tensor::view(&memory[memory.size() / 2 + offset], *rc::gen::elementOf(kDTypes), shape,
                      strides);
}

std::multiset<const std::byte*> bytes_of(const Tensor& tensor) {
  std::multiset<const std::byte*> bytes;
  const std::int64_t size = item_size(tensor.dtype());
  for (std::int64_t index = 0; index < tensor.numel(); ++index) {
    const std::byte* element = tensor.data();
    for (std::int64_t dim = 0, rest = index; dim < std::ssize(tensor.shape()); ++dim) {
      element += rest % tensor.shape()[dim] * tensor.strides()[dim] * size;
      rest /= tensor.shape()[dim];
    }
    for (std::int64_t byte = 0; byte < size; ++byte) bytes.insert(element + byte);
  }
  return bytes;
}

RC_GTEST_PROP(Overlap, AgreesWithListingEveryByte, ()) {
  for (int trial = 0; trial < 30; ++trial) {
    const Tensor a = random_view();
    const Tensor b = random_view();
    const auto first = bytes_of(a);
    const auto second = bytes_of(b);
    const bool shared = std::any_of(first.begin(), first.end(),
                                    [&](const std::byte* byte) { return second.contains(byte); });
    RC_ASSERT(overlaps(a, b) == shared);
  }
}

RC_GTEST_PROP(Overlap, NeverMissesATensorOverlappingItself, ()) {
  for (int trial = 0; trial < 30; ++trial) {
    const Tensor tensor = random_view();
    const auto bytes = bytes_of(tensor);
    const bool repeats = std::adjacent_find(bytes.begin(), bytes.end()) != bytes.end();
    RC_ASSERT(may_overlap_itself(tensor) || !repeats);
  }
}

TEST(Overlap, HalvesOfLargeMatricesAreApart) {
  const Shape shape = {5'000'000, 4};
  const Shape strides = {8, 1};
  const Tensor left = Tensor::view(&memory[0], DType::float32, shape, strides);
  EXPECT_FALSE(overlaps(left, Tensor::view(&memory[16], DType::float32, shape, strides)));
  EXPECT_TRUE(overlaps(left, Tensor::view(&memory[12], DType::float32, shape, strides)));
}

}  // namespace
}  // namespace lastbit
