#pragma once

#include <string>
#include <string_view>

#include "lastbit/dtype.h"

namespace lastbit::accuracy {

/// The dtype of a named op's floating-point inputs, and that of its output.
struct DTypes {
  DTypes(DType both = DType::float32) : input(both), output(both) {}
  /// Throws std::invalid_argument unless both are real, or both complex.
  DTypes(DType from, DType to);

  [[nodiscard]] bool differ() const { return input != output; }

  DType input;
  DType output;
};

/// As "float16", or "float16_to_float32" if they differ.
std::string label(DTypes dtypes);

/// The inverse of label(). Throws std::invalid_argument.
DTypes parse_dtypes(std::string_view text);

}  // namespace lastbit::accuracy
