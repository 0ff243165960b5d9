#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace lastbit {

inline constexpr int kMaxOperands = 4;

/// A byte offset or byte stride for each operand.
using Offsets = std::array<std::int64_t, kMaxOperands>;

struct Loop {
  std::int64_t count;
  Offsets stride;
};

/// Nested loops that walk all operands together, addressed by one flat index.
class Nest {
 public:
  /// Takes loops in any order. They are sorted for the first operand's locality, and those that
  /// continue one another in every operand are fused.
  explicit Nest(std::vector<Loop> loops);

  /// Keeps the loops in their order, so that the flat index is row-major.
  static Nest in_order(const std::vector<Loop>& loops);

  [[nodiscard]] std::int64_t count() const { return count_; }

  /// Outermost first, and never empty.
  [[nodiscard]] const std::vector<Loop>& loops() const { return loops_; }

  /// The strides of the innermost loop.
  [[nodiscard]] const Offsets& stride() const { return loops_.back().stride; }

  [[nodiscard]] Offsets offsets(std::int64_t index) const {
    if (loops_.size() > 1) return nested_offsets(index);
    Offsets scaled = stride();
    for (std::int64_t& each : scaled) each *= index;
    return scaled;
  }

  /// Cuts [first, first + count) into stretches of the innermost loop, and calls
  /// visit(indices before this stretch, its offsets, its length) for each.
  template <class Visit>
  void for_each_run(std::int64_t first, std::int64_t count, Visit visit) const {
    const std::int64_t inner = loops_.back().count;
    for (std::int64_t done = 0; done < count;) {
      const std::int64_t length = std::min(count - done, inner - (first + done) % inner);
      visit(done, offsets(first + done), length);
      done += length;
    }
  }

 private:
  Nest() = default;
  [[nodiscard]] Offsets nested_offsets(std::int64_t index) const;
  void fuse(const std::vector<Loop>& loops);

  std::vector<Loop> loops_;
  std::int64_t count_ = 1;
};

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t size) {
  return (count + size - 1) / size;
}

}  // namespace lastbit
