// Checks a graph, which may come from anyone's file, so that evaluating it stays within its arrays.
#include "oracle/graph.h"

#include "primitives.h"

namespace lastbit::oracle::graph {
namespace {

constexpr double kMostElements = 0x1p40;
constexpr std::size_t kMostDims = 64;

Sizes leading(const Sizes& shape) { return {shape.begin(), shape.end() - 1}; }

bool is_sound(const Sizes& shape) {
  double count = 1;
  for (const std::int64_t size : shape)
    count *= static_cast<double>(std::max<std::int64_t>(size, 1));
  return shape.size() <= kMostDims && count <= kMostElements &&
         std::ranges::all_of(shape, [](std::int64_t size) { return size >= 0; });
}

bool view_fits(const Step& view, const Sizes& base) {
  if (view.strides.size() != view.shape.size()) return false;
  if (element_count(view.shape) == 0) return true;
  auto first = static_cast<double>(view.offset);
  double last = first;
  for (std::size_t dim = 0; dim < view.shape.size(); ++dim) {
    const auto stride = static_cast<double>(view.strides[dim]);
    if (std::fabs(stride) > kMostElements) return false;
    (stride < 0 ? first : last) += stride * static_cast<double>(view.shape[dim] - 1);
  }
  return first >= 0 && last < static_cast<double>(element_count(base));
}

// For the steps that work along the last dim of their operands, all of which have one.
bool rows_fit(const Step& step, const std::vector<Sizes>& in) {
  const Sizes& out = step.shape;
  bool fits = false;
  const auto fold = [&](auto, bool is_scan) {
    fits = in.size() == 1 && out == (is_scan ? in[0] : leading(in[0]));
  };
  if (visit_fold(step.op, fold)) return fits;
  if (out.empty()) return false;
  if (step.op == "matmul") {
    return in.size() == 2 && in[0].size() == 3 && in[1].size() == 3 && in[0][0] == in[1][0] &&
           in[0][2] == in[1][2] && out == Sizes{in[0][0], in[0][1], in[1][1]};
  }
  std::int64_t total = 0;
  for (const Sizes& shape : in) {
    if (leading(shape) != leading(out)) return false;
    total += shape.back();
  }
  if (step.op == "concat") return total == out.back();
  if (step.op == "sort" || step.op == "argsort") return in.size() == 1 && in[0] == out;
  if (step.op == "gather") return in.size() == 2 && in[1] == out;
  return step.op == "scatter_add" && in.size() == 2 && in[0] == in[1];
}

bool fits(const Step& step, const std::vector<Sizes>& in) {
  if (step.op == "data") return in.empty() && step.values.size() == element_count(step.shape);
  if (step.op == "view") return in.size() == 1 && view_fits(step, in[0]);
  std::size_t arity = 0;
  if (visit_pointwise(step.op, [&]<class P>(std::type_identity<P>) { arity = kArity<P>; })) {
    return in == std::vector<Sizes>(arity, step.shape);
  }
  return !in.empty() && std::ranges::none_of(in, &Sizes::empty) && rows_fit(step, in);
}

}  // namespace

Graph::Graph(std::vector<Step> steps, std::vector<std::size_t> outputs)
    : steps_(std::move(steps)), outputs_(std::move(outputs)) {
  for (std::size_t at = 0; at < steps_.size(); ++at) {
    const Step& step = steps_[at];
    const auto require = [&](bool holds, const char* otherwise) {
      if (!holds) throw std::invalid_argument("step " + std::to_string(at) + " " + otherwise);
    };
    std::vector<Sizes> shapes;
    for (const std::size_t operand : step.operands) {
      require(operand < at, "uses a step that is not before it");
      shapes.push_back(steps_[operand].shape);
    }
    require(is_sound(step.shape), "has a shape that is negative or too large");
    require(fits(step, shapes), "is no known op, or does not fit its operands");
    require(step.weight >= 0 && step.weight < kInfinity, "has a negative or infinite weight");
  }
  if (std::ranges::any_of(outputs_, [&](std::size_t step) { return step >= steps_.size(); })) {
    throw std::invalid_argument("an output is not one of the steps");
  }
}

}  // namespace lastbit::oracle::graph
