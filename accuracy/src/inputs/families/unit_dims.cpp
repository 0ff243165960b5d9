// Shapes with dims of size 1, which kernels squeeze away or take for a fast path.
#include <algorithm>

#include "inputs/families/families.h"

namespace lastbit::accuracy {
namespace {

constexpr std::string_view kName = "unit_dims";
constexpr std::size_t kQuickRank = 3;
constexpr std::size_t kNightlyRank = 4;

struct ShapeAndDims {
  Shape shape;
  Shape dim;
  bool keepdim = false;
};

// From the lowest rank up. The sizes other than 1 all differ, so that a dim which moves shows.
std::vector<Shape> shapes() {
  std::vector<Shape> all;
  for (std::size_t rank = 1; rank <= kNightlyRank; ++rank) {
    for (std::size_t ones = 0; ones < (std::size_t{1} << rank); ++ones) {
      Shape& shape = all.emplace_back(rank, 1);
      for (std::size_t dim = 0; dim < rank; ++dim) {
        if ((ones >> dim & 1) == 0) shape[dim] = static_cast<std::int64_t>(dim) + 2;
      }
    }
  }
  return all;
}

// Each dim of a case is named from the front or from the back, at random.
Family family_of(std::string description, std::vector<ShapeAndDims> calls, bool has_fixed_rows) {
  const std::int64_t quick = std::ranges::count_if(
      calls, [](const ShapeAndDims& call) { return call.shape.size() <= kQuickRank; });
  const std::int64_t nightly = std::ssize(calls);
  const auto make = [calls = std::move(calls), has_fixed_rows](Context& context) {
    const auto& [shape, dims, keepdim] = calls[context.index];
    oracle::Array array{shape, std::vector<double>(oracle::element_count(shape))};
    for (double& x : array.real) x = context.random.normal();
    Case made{.inputs = {std::move(array)}, .dim = dims, .has_fixed_rows = has_fixed_rows};
    made.attributes["keepdim"] = keepdim;
    for (std::int64_t& dim : made.dim) {
      if (context.random.one_in(2)) dim -= std::ssize(shape);
    }
    return made;
  };
  return {std::string(kName), std::move(description), quick, nightly, make};
}

}  // namespace

Family unit_dims() {
  std::vector<ShapeAndDims> calls;
  for (const Shape& shape : shapes()) {
    for (std::int64_t dim = 0; dim < std::ssize(shape); ++dim) {
      calls.push_back({shape, {dim}});
    }
  }
  return family_of("dims of size 1 in every position", std::move(calls), false);
}

std::vector<Family> with_every_reduction(std::vector<Family> list, bool takes_none) {
  std::vector<ShapeAndDims> calls;
  for (const Shape& shape : shapes()) {
    for (std::size_t set = takes_none ? 0 : 1; set < (std::size_t{1} << shape.size()); ++set) {
      Shape dims;
      for (std::int64_t dim = 0; dim < std::ssize(shape); ++dim) {
        if ((set >> dim & 1) != 0) dims.push_back(dim);
      }
      for (const bool keepdim : {false, true}) {
        calls.push_back({shape, dims, keepdim});
      }
    }
  }
  *std::ranges::find(list, kName, &Family::name) = family_of(
      "dims of size 1 in every position, with every set of reduced dims", std::move(calls), true);
  return list;
}

}  // namespace lastbit::accuracy
