// Evaluates every element of a graph in float64 balls, with its noise.
#include <array>

#include "primitives.h"
#include "steps.h"

namespace lastbit::oracle::graph {
namespace {

// The cells that are read at a time, few enough to stay in the first cache.
constexpr std::size_t kBlock = 256;

Tensor copied(const Tensor& from, const Tensor& to, const Workers& workers) {
  workers.share(to.size(), 0, [&](std::size_t first, std::size_t end) {
    std::vector<Cell> scratch;
    for (; first < end; first += kBlock) {
      to.write(first, from.read(first, std::min(kBlock, end - first), scratch));
    }
  });
  return to;
}

Tensor dense(const Tensor& x, const Workers& workers) {
  if (x.is_dense()) return x;
  return copied(x, (x.is_exact() ? Tensor::of_doubles : Tensor::of_cells)(x.shape()), workers);
}

// A cell that comes back from a call is stored in parts and loaded whole, which stalls.
template <class Primitive, class... Block>
[[gnu::flatten]] void apply(Rounder round, std::span<Cell> out, Block... blocks) {
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = Primitive::ball(round, blocks[i]...);
}

template <class Primitive, std::size_t... kOperand>
Tensor pointwise(const Step& step, const std::vector<Tensor>& in, const Workers& workers,
                 std::index_sequence<kOperand...>) {
  const auto spare = std::ranges::find_if(in, &Tensor::is_disposable);
  const Tensor result = spare != in.end() ? *spare : Tensor::of_cells(step.shape);
  Cell* const out = result.cells().get();
  workers.share(result.size(), 0, [&](std::size_t first, std::size_t end) {
    const Rounder round(step);
    std::array<std::vector<Cell>, sizeof...(kOperand)> scratch;
    for (; first < end; first += kBlock) {
      const std::size_t count = std::min(kBlock, end - first);
      apply<Primitive>(round, {out + first, count},
                       in[kOperand].read(first, count, scratch[kOperand])...);
    }
  });
  return result;
}

template <class Fold>
Tensor fold(const Step& step, const Tensor& x, bool is_scan, const Workers& workers) {
  const Tensor result = Tensor::of_cells(step.shape);
  if (result.size() == 0) return result;
  Cell* const out = result.cells().get();
  const std::size_t length = x.row_length();
  const std::size_t rows = is_scan ? result.size() / length : result.size();
  workers.share(rows, length, [&](std::size_t first, std::size_t end) {
    const Rounder round(step);
    std::vector<Cell> scratch;
    for (std::size_t row = first; row < end; ++row) {
      const std::span<const Cell> cells = x.read(row * length, length, scratch);
      Fold total(round);
      if (!is_scan) total.foresee(cells);
      for (std::size_t i = 0; i < length; ++i) {
        total.add(cells[i]);
        if (is_scan) out[row * length + i] = total.result();
      }
      if (!is_scan) out[row] = total.result();
    }
  });
  return result;
}

Tensor run(const Step& step, const std::vector<Tensor>& in, const Workers& workers) {
  if (step.op == "data") return Tensor::borrowing(step);
  if (step.op == "view") return dense(in[0], workers).view(step);
  if (step.op == "matmul") return matmul(step, in[0], in[1], workers);
  Tensor result;
  const auto each = [&]<class Primitive>(std::type_identity<Primitive>) {
    result = pointwise<Primitive>(step, in, workers, std::make_index_sequence<kArity<Primitive>>());
  };
  const auto along = [&]<class Fold>(std::type_identity<Fold>, bool is_scan) {
    result = fold<Fold>(step, in[0], is_scan, workers);
  };
  if (visit_pointwise(step.op, each) || visit_fold(step.op, along)) return result;
  return rearrange(step, in, workers);
}

}  // namespace

std::vector<std::shared_ptr<Cell[]>> evaluate(const Graph& graph, int threads, Deadline deadline) {
  const Workers workers{threads, deadline};
  const std::vector<Step>& steps = graph.steps();
  std::vector<std::size_t> uses(steps.size());
  for (const std::size_t output : graph.outputs()) ++uses[output];
  for (const Step& step : steps) {
    for (const std::size_t operand : step.operands) ++uses[operand];
  }

  std::vector<Tensor> values(steps.size());
  for (std::size_t at = 0; at < steps.size(); ++at) {
    std::vector<Tensor> operands;
    for (const std::size_t operand : steps[at].operands) {
      operands.push_back(--uses[operand] == 0 ? std::move(values[operand]) : values[operand]);
    }
    values[at] = run(steps[at], operands, workers);
  }

  std::vector<std::shared_ptr<Cell[]>> outputs;
  for (const std::size_t output : graph.outputs()) {
    const Tensor& x = values[output];
    const bool is_ready = x.is_dense() && !x.is_exact();
    outputs.push_back((is_ready ? x : copied(x, Tensor::of_cells(x.shape()), workers)).cells());
  }
  return outputs;
}

}  // namespace lastbit::oracle::graph
