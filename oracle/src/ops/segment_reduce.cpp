// segment_reduce and its backward op, whose inputs are the gradient and then the data.
#include <cmath>

#include "totals.h"

namespace lastbit::oracle::segment_reduce_oracle {
namespace {

std::string reduce_of(const Row& row) { return row.problem().get<std::string>("reduce").value(); }

Sizes forward_shape(const Problem& problem) {
  Sizes shape = problem.inputs.back().shape;
  shape[problem.segments.shape.size() - 1] = problem.segments.per_batch();
  return shape;
}

Solution by_segment(const Problem& problem) {
  return {forward_shape(problem), Rows(problem.inputs[0].shape, problem.segments, false), true,
          false};
}

Solution by_element(const Problem& problem) {
  const Sizes& shape = problem.inputs.back().shape;
  Solution solution{shape, Rows(shape, problem.segments, true), false, false};
  solution.gradient_shape = forward_shape(problem);
  return solution;
}

// The elements that are `is_sharing` divide the gradient among `parts`, and the others get 0.
template <class IsSharing>
void share(Row& row, std::size_t parts, IsSharing is_sharing) {
  const double g = row.real(0, 0);
  const Reference none = row.exactly(0);
  const Reference each = std::isfinite(g) && parts > 1
                             ? row.enclose(Interval(g) / static_cast<double>(parts))
                             : row.exactly(g);
  for (std::size_t i = 0; i < row.length(); ++i) row.put(i, is_sharing(i) ? each : none);
}

void share_among_ties(Row& row, bool is_max) {
  const double best = extremum(row, 1, is_max);
  const auto is_tied = [&](std::size_t i) {
    return row.real(i, 1) == best || std::isnan(row.real(i, 1));
  };
  std::size_t ties = 0;
  for (std::size_t i = 0; i < row.length(); ++i) ties += is_tied(i) ? 1 : 0;
  share(row, ties, is_tied);
}

void product_of_others(Row& row) {
  // after[k] is the product of the last k elements.
  std::vector<Product> after = {1};
  after.reserve(row.length());
  for (std::size_t i = row.length() - 1; i > 0; --i) after.push_back(after.back() * row.real(i, 1));
  Product before = Product(row.real(0, 0)) * initial_of(row).value_or(1);
  for (std::size_t i = 0; i < row.length(); ++i) {
    if (!row.is_decided(i)) row.put(i, (before * after[row.length() - 1 - i]).value(row));
    before = before * row.real(i, 1);
  }
}

void backward(Row& row) {
  const std::string reduce = reduce_of(row);
  if (row.is_gap()) return share(row, 1, [](std::size_t) { return false; });
  if (reduce == "prod") return product_of_others(row);
  if (reduce == "max" || reduce == "min") return share_among_ties(row, reduce == "max");
  share(row, reduce == "mean" ? row.length() : 1, [](std::size_t) { return true; });
}

const Define kDefinitions[] = {Define({"segment_reduce", by_segment,
                                       [](Row& row) { row.put(0, total(row, reduce_of(row))); }}),
                               Define({"segment_reduce_backward", by_element, backward})};

}  // namespace
}  // namespace lastbit::oracle::segment_reduce_oracle
