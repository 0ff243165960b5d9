// Smaller versions of a call, for the shrinker to try.
#pragma once

#include <optional>
#include <vector>

#include "calls/test_case.h"

namespace lastbit::accuracy {

/// Dims of some inputs that have one size and must keep it, such as the two that a matrix product
/// sums over.
struct TiedDims {
  struct Dim {
    std::size_t input;
    std::size_t dim;
  };

  std::vector<Dim> dims;

  [[nodiscard]] std::int64_t size(const TestCase& test) const {
    return test.inputs[dims[0].input].values.shape[dims[0].dim];
  }
};

/// For a named op whose inputs all line up with its domain: the dims tied to each of the domain's.
std::optional<std::vector<TiedDims>> domain_dims(const TestCase& test);

/// For any program: the least sets of dims that can be cut together, found by trying.
std::vector<TiedDims> dims_that_can_be_cut(const TestCase& test);

/// The call without indices [first, end) of those dims. Segments shrink with their data.
TestCase without(TestCase test, const TiedDims& tied, std::int64_t first, std::int64_t end);

/// One row of a named op as a 1-d call, for an op whose segments or gradient do not follow a cut.
TestCase row_alone(const TestCase& test, const oracle::Solution& layout, std::size_t row);

/// The row of the output that has this index.
std::optional<std::size_t> row_at(const oracle::Solution& layout, const Shape& index);

/// A call that has domain_dims(), without one of size 1. Nothing if the op works along it alone.
std::optional<TestCase> squeezed(TestCase test, std::int64_t dim);

/// Whether the shapes and the segments of a changed call still fit one another.
bool is_valid(const TestCase& test);

}  // namespace lastbit::accuracy
