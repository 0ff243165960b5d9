// lastbit._graph: the evaluator of any formula. It is a module of its own, so that OpenBLAS and its
// threads load only when something is verified.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "metric/noise.h"
#include "oracle/graph.h"

namespace lastbit::python {
namespace {

namespace nb = nanobind;
namespace graph = oracle::graph;
using nb::literals::operator""_a;

template <class T>
using Input = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
template <class T>
using Column = nb::ndarray<nb::numpy, T, nb::ndim<1>>;

/// A step, and the array that its values lie in.
struct OwningStep {
  graph::Step step;
  std::optional<Input<double>> values;
};

struct OwningGraph {
  graph::Graph graph;
  std::vector<OwningStep> steps;
};

graph::Deadline after(double seconds) {
  const std::chrono::duration<double> wait(std::min(seconds, 1e9));
  return std::chrono::steady_clock::now() +
         std::chrono::duration_cast<std::chrono::nanoseconds>(wait);
}

auto evaluate(const OwningGraph& self, int threads, double seconds) {
  using Cells = std::shared_ptr<graph::Cell[]>;
  std::vector<Cells> outputs;
  {
    const nb::gil_scoped_release unlocked;
    outputs = graph::evaluate(self.graph, threads, after(seconds));
  }
  std::vector<std::tuple<Column<double>, Column<double>, Column<double>, Column<std::uint32_t>>>
      all;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::size_t count =
        oracle::element_count(self.graph.steps()[self.graph.outputs()[i]].shape);
    const nb::capsule owner(new Cells(outputs[i]),
                            [](void* cells) noexcept { delete static_cast<Cells*>(cells); });
    const auto column = [&]<class T>(T graph::Cell::*field) {
      constexpr auto kStride = static_cast<std::int64_t>(sizeof(graph::Cell) / sizeof(T));
      return Column<T>(&(outputs[i].get()->*field), {count}, owner, {kStride});
    };
    all.emplace_back(column(&graph::Cell::mid), column(&graph::Cell::radius),
                     column(&graph::Cell::variance), column(&graph::Cell::flags));
  }
  return all;
}

auto refine(const OwningGraph& self, std::size_t output, const Input<std::int64_t>& elements,
            long bits, std::int64_t most_work, double seconds) {
  const nb::gil_scoped_release unlocked;
  std::vector<std::tuple<double, double, double>> results;
  for (const auto [high, low, radius] :
       graph::refine(self.graph, output, {elements.data(), elements.size()}, bits, most_work,
                     after(seconds))) {
    results.emplace_back(high, low, radius);
  }
  return results;
}

void make_step(OwningStep* self, std::string op, std::vector<std::size_t> operands,
               oracle::Sizes shape, std::optional<std::tuple<double, double, double>> rounding,
               double weight, bool is_integer, bool truncates, oracle::Sizes strides,
               std::int64_t offset, const std::optional<Input<double>>& values) {
  graph::Step step{std::move(op), std::move(operands), std::move(shape),   {},    weight,
                   is_integer,    truncates,           std::move(strides), offset};
  if (rounding) {
    const auto [unit, least, largest] = *rounding;
    step.rounding = {unit, least, largest};
  }
  if (values) step.values = {values->data(), values->size()};
  new (self) OwningStep{std::move(step), values};
}

void make_graph(OwningGraph* self, std::vector<OwningStep> owners,
                std::vector<std::size_t> outputs) {
  std::vector<graph::Step> steps;
  steps.reserve(owners.size());
  for (const OwningStep& owner : owners) steps.push_back(owner.step);
  new (self) OwningGraph{{std::move(steps), std::move(outputs)}, std::move(owners)};
}

void bind_graph(nb::module_& module) {
  nb::set_leak_warnings(false);
  const nb::exception<graph::OutOfTime> out_of_time(module, "OutOfTime", PyExc_TimeoutError);
  module.attr("ON_EDGE") = graph::kOnEdge;
  module.attr("OVERFLOWS") = graph::kOverflows;
  module.attr("NOISE_LIMIT") = accuracy::kNoiseLimit;
  module.def("rms_limit", accuracy::rms_limit);
  nb::class_<OwningStep>(module, "Step")
      .def("__init__", make_step, "op"_a, "operands"_a, "shape"_a, "rounding"_a.none(), "weight"_a,
           "is_integer"_a, "truncates"_a, "strides"_a, "offset"_a, "values"_a.none());
  nb::class_<OwningGraph>(module, "Graph")
      .def("__init__", make_graph, "steps"_a, "outputs"_a)
      .def("evaluate", evaluate, "threads"_a, "seconds"_a,
           "For each output: midpoints, radii, variances and flags.")
      .def("refine", refine, "output"_a, "elements"_a, "bits"_a, "most_work"_a, "seconds"_a);
}

}  // namespace
}  // namespace lastbit::python

NB_MODULE(_graph, module) { lastbit::python::bind_graph(module); }
