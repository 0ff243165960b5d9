// Any formula on tensors, as a list of primitive steps. It is read as mathematics on the stored
// data: the formats of its steps change its expected noise, and never its value.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "oracle/array.h"

namespace lastbit::oracle::graph {

/// How an honest implementation rounds.
struct Rounding {
  /// The unit roundoff, a power of two. It and `least` are 0 for integers, which only overflow.
  double unit;
  /// The error of a result that underflows, a power of two.
  double least;
  /// The largest finite number.
  double largest;
};

/// docs/results.md lists the ops.
struct Step {
  std::string op;
  /// Earlier steps, by their place in the graph.
  std::vector<std::size_t> operands{};
  Sizes shape{};
  /// Absent if honest code makes no error here. For a sum it is the accumulator's.
  std::optional<Rounding> rounding{};
  /// The step's own error, in roundings.
  double weight = 1;
  /// The result is a whole number, so a ball that holds just one is exact.
  bool is_integer = false;
  /// A matrix product may round toward zero, as tensor cores do.
  bool truncates = false;
  /// Of a view, into the row-major elements of its operand.
  Sizes strides{};
  std::int64_t offset = 0;
  /// Of `data`. It must outlive the graph.
  std::span<const double> values{};
};

/// Steps that have been checked to fit together.
class Graph {
 public:
  /// Throws std::invalid_argument.
  Graph(std::vector<Step> steps, std::vector<std::size_t> outputs);

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] const std::vector<std::size_t>& outputs() const { return outputs_; }

 private:
  std::vector<Step> steps_;
  std::vector<std::size_t> outputs_;
};

/// A comparison, an argmax or a rounding to an integer on the way could have gone either way. The
/// variance allows for that.
inline constexpr std::uint32_t kOnEdge = 1;
/// A step on the way may overflow its format, so honest code can return anything.
inline constexpr std::uint32_t kOverflows = 2;

/// One element. A finite `mid` is certain to be within `radius` of the exact value, unless the cell
/// has kOverflows. The rest is a model.
struct Cell {
  double mid;
  double radius;
  /// Of the error that an honest implementation would have here.
  double variance;
  /// The signed part of that error which comes from values that many elements use, such as a mean.
  float shared;
  std::uint32_t flags;
};

using Deadline = std::chrono::steady_clock::time_point;

class OutOfTime : public std::runtime_error {
 public:
  OutOfTime() : std::runtime_error("the time ran out") {}
};

/// The row-major cells of each output. Memory follows the tensors that later steps still need.
/// Throws OutOfTime.
std::vector<std::shared_ptr<Cell[]>> evaluate(const Graph& graph, int threads = 1,
                                              Deadline deadline = Deadline::max());

/// The exact value is within `radius` of high + low. The radius is infinite if nothing is known.
struct Enclosure {
  double high;
  double low;
  double radius;
};

/// Single elements of an output in MPFR intervals, from only the elements that they depend on. It
/// stops early, with fewer results, at the deadline or after about `most_work` operations.
std::vector<Enclosure> refine(const Graph& graph, std::size_t output,
                              std::span<const std::int64_t> elements, long bits,
                              std::int64_t most_work, Deadline deadline = Deadline::max());

}  // namespace lastbit::oracle::graph
