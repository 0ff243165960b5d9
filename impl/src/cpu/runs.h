#pragma once

#include <cstddef>
#include <cstdint>

namespace lastbit::cpu {

/// A row or a segment whose elements lie side by side.
struct Run {
  const std::byte* input;
  std::byte* output;
  std::int64_t length;
  /// Of the row or the segment.
  std::int64_t index;
};

}  // namespace lastbit::cpu
