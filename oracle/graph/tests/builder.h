#pragma once

#include <deque>
#include <numeric>

#include "oracle/graph.h"

namespace lastbit::oracle::graph {

inline constexpr Rounding kSingle{0x1p-24, 0x1p-126, 0x1.fffffep127};

/// Builds a graph of float32 steps, whose output is the last.
class Builder {
 public:
  std::size_t data(std::vector<double> values, Sizes shape) {
    return add(
        {.op = "data", .shape = std::move(shape), .values = data_.emplace_back(std::move(values))});
  }

  std::size_t step(std::string op, std::vector<std::size_t> operands, Sizes shape) {
    return add({std::move(op), std::move(operands), std::move(shape), kSingle});
  }

  std::size_t pointwise(std::string op, const std::vector<std::size_t>& operands) {
    return step(std::move(op), operands, steps_[operands[0]].shape);
  }

  std::size_t view(std::size_t x, Sizes shape, Sizes strides, std::int64_t offset = 0) {
    return add({.op = "view",
                .operands = {x},
                .shape = std::move(shape),
                .strides = std::move(strides),
                .offset = offset});
  }

  /// A reduction of each row of [1, m, n], repeated along the row.
  std::size_t along_rows(const std::string& fold, std::size_t x) {
    const Sizes shape = steps_[x].shape;
    return view(step("reduce_" + fold, {x}, {1, shape[1]}), shape, {0, 1, 0});
  }

  [[nodiscard]] Graph graph() const { return {steps_, {steps_.size() - 1}}; }
  [[nodiscard]] std::size_t size() const { return element_count(steps_.back().shape); }

  [[nodiscard]] std::vector<Cell> cells(int threads = 1) const {
    const auto output = evaluate(graph(), threads)[0];
    return {output.get(), output.get() + size()};
  }

  [[nodiscard]] std::vector<Enclosure> enclosures(std::size_t every = 1) const {
    std::vector<std::int64_t> elements;
    for (std::size_t i = 0; i < size(); i += every)
      elements.push_back(static_cast<std::int64_t>(i));
    return refine(graph(), 0, elements, 400, INT64_MAX);
  }

 private:
  std::size_t add(Step step) {
    steps_.push_back(std::move(step));
    return steps_.size() - 1;
  }

  std::vector<Step> steps_;
  std::deque<std::vector<double>> data_;
};

}  // namespace lastbit::oracle::graph
