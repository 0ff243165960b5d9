#include <numeric>
#include <tuple>

#include "folds.h"
#include "steps.h"

namespace lastbit::oracle::graph {
namespace {

using Row = std::span<const Cell>;

// How far apart any two of a row's elements and zero can be, with the flags of them all.
Cell range_of(Row row) {
  Cell range = exactly(0);
  double low = 0;
  double high = 0;
  for (const Cell& x : row) {
    low = std::min(low, x.mid - x.radius);
    high = std::max(high, x.mid + x.radius);
    range.variance = std::max(range.variance, x.variance);
    range.flags |= x.flags | (std::isfinite(x.mid) ? 0 : kOverflows);
  }
  range.mid = (high - low) * kUpward;
  return range;
}

// Allows for an index that may be another, which moves the result by at most the range.
void widen(Cell& x, const Cell& range, bool is_unknown) {
  x.radius += is_unknown ? range.mid : 0;
  x.variance += range.variance + jump_variance(range.mid);
  x.flags |= range.flags | kOnEdge;
}

bool is_within(const Cell& index, std::size_t length) {
  return index.mid >= 0 && index.mid < static_cast<double>(length);
}

// An index outside the row gives zero.
void gather(Row values, Row indices, std::span<Cell> out) {
  std::optional<Cell> range;
  for (std::size_t i = 0; i < out.size(); ++i) {
    const Cell& index = indices[i];
    out[i] =
        is_within(index, values.size()) ? values[static_cast<std::size_t>(index.mid)] : exactly(0);
    out[i].flags |= index.flags;
    if (is_exact(index)) continue;
    if (!range) range = range_of(values);
    widen(out[i], *range, index.radius != 0);
  }
}

// A term whose index is outside the row is dropped.
void scatter_add(const Rounder& round, Row values, Row indices, std::span<Cell> out) {
  std::vector<Sum> sums(out.size(), Sum(round));
  Cell astray = exactly(0);
  bool is_unknown = false;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Cell& index = indices[i];
    if (is_within(index, out.size())) sums[static_cast<std::size_t>(index.mid)].add(values[i]);
    astray.flags |= index.flags;
    if (is_exact(index)) continue;
    const Cell range = range_of(values.subspan(i, 1));
    astray = {(astray.mid + range.mid) * kUpward, 0, astray.variance + range.variance, 0,
              astray.flags | range.flags | kOnEdge};
    is_unknown |= index.radius != 0;
  }
  for (std::size_t i = 0; i < out.size(); ++i) {
    out[i] = sums[i].result();
    if (astray.flags != 0) widen(out[i], astray, is_unknown);
  }
}

// Ascending and stable, with NaN last. No order statistic moves further than the element that moves
// furthest, so each result takes the largest radius of the row.
void sort(Row row, bool gives_positions, std::span<Cell> out) {
  std::vector<std::size_t> order(row.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) {
    return std::isnan(row[i].mid) ? std::tuple(1, 0.0, i) : std::tuple(0, row[i].mid, i);
  });
  Cell widest = exactly(0);
  for (const Cell& x : row) {
    widest.radius = std::max(widest.radius, x.radius);
    widest.flags |= x.flags & kOverflows;
  }
  for (std::size_t i = 0; i < row.size(); ++i) {
    Cell value = row[order[i]];
    value.radius = std::isfinite(value.mid) ? widest.radius : 0;
    value.flags |= widest.flags;
    Cell position{static_cast<double>(order[i]), 0, 0, 0, widest.flags};
    for (const std::size_t j : {i - 1, i + 1}) {
      if (j >= row.size()) continue;
      Cell other = row[order[j]];
      other.radius = value.radius;
      if (other.mid != value.mid && !within_noise(value, other)) continue;
      value.variance = std::max(value.variance, other.variance);
      position = doubtful_position(position, static_cast<double>(row.size()), value.radius != 0);
    }
    out[i] = gives_positions ? position : value;
  }
}

}  // namespace

Tensor rearrange(const Step& step, const std::vector<Tensor>& operands, const Workers& workers) {
  const bool only_moves = step.op == "concat" || step.op == "gather" || step.op == "sort";
  const bool stays_exact = only_moves && std::ranges::all_of(operands, &Tensor::is_exact);
  const Tensor result = stays_exact ? Tensor::of_doubles(step.shape) : Tensor::of_cells(step.shape);
  if (result.size() == 0) return result;
  const Rounder round(step);
  const std::size_t length = result.row_length();
  workers.share(result.size() / length, length, [&](std::size_t first, std::size_t end) {
    std::vector<std::vector<Cell>> scratch(operands.size());
    std::vector<Row> in(operands.size());
    std::vector<Cell> out(length);
    for (std::size_t row = first; row < end; ++row) {
      for (std::size_t i = 0; i < in.size(); ++i) {
        const std::size_t count = operands[i].row_length();
        in[i] = operands[i].read(row * count, count, scratch[i]);
      }
      if (step.op == "concat") {
        auto next = out.begin();
        for (const Row part : in) next = std::ranges::copy(part, next).out;
      } else if (step.op == "gather") {
        gather(in[0], in[1], out);
      } else if (step.op == "scatter_add") {
        scatter_add(round, in[0], in[1], out);
      } else {
        sort(in[0], step.op == "argsort", out);
      }
      result.write(row * length, out);
    }
  });
  return result;
}

}  // namespace lastbit::oracle::graph
