// Summaries, scenarios and comparisons cross into Python as JSON.
#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include "accuracy/comparison.h"
#include "accuracy/explain.h"
#include "accuracy/screening.h"
#include "accuracy/search.h"
#include "accuracy/shrink.h"
#include "accuracy/suite.h"
#include "accuracy/sweep.h"
#include "bindings.h"
#include "lastbit/tensors.h"

namespace lastbit::python {
namespace {

using accuracy::Budget;
using accuracy::Entrant;
using accuracy::Summary;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

struct FamilyInfo {
  std::string name;
  std::string description;
  std::int64_t quick_cases;
  std::int64_t nightly_cases;
  bool is_costly;
};

std::vector<FamilyInfo> families(std::string_view op, std::string_view dtype) {
  std::vector<FamilyInfo> found;
  for (const accuracy::Family* family : accuracy::families(op, parse_dtype(dtype))) {
    found.push_back({family->name, family->description,
                     case_count(op, *family, accuracy::Profile::quick),
                     case_count(op, *family, accuracy::Profile::nightly), family->is_costly});
  }
  return found;
}

void bind_catalogue(nb::module_& module) {
  nb::class_<FamilyInfo>(module, "Family")
      .def_ro("name", &FamilyInfo::name)
      .def_ro("description", &FamilyInfo::description)
      .def_ro("quick_cases", &FamilyInfo::quick_cases)
      .def_ro("nightly_cases", &FamilyInfo::nightly_cases)
      .def_ro("is_costly", &FamilyInfo::is_costly);
  module.def("families", families);
  module.def("gradable_ops", accuracy::gradable_ops);
  module.def("op_description", [](std::string_view op) { return accuracy::suite(op).description; });
  module.def("axis_label", [](std::string_view op) { return accuracy::suite(op).axis.label; });
  module.def("can_screen", [](const std::string& op, std::string_view dtype) {
    return accuracy::can_screen(op, parse_dtype(dtype));
  });
  module.def("precision", [](std::string_view dtype) {
    return accuracy::format_of(parse_dtype(dtype)).precision;
  });
  module.def("faults", accuracy::fault_names);
  module.def("is_failure", accuracy::is_failure);
  module.def("conventions", accuracy::conventions);
}

std::string merge(const std::vector<std::string>& summaries,
                  const std::vector<std::string>& excused) {
  Summary total;
  for (const std::string& json : summaries) total.merge(accuracy::summary_from_json(json));
  for (const std::string& fault : excused) total.excuse(fault);
  return to_json(total);
}

void bind_grading(nb::module_& module) {
  nb::class_<Budget>(module, "Budget")
      .def_static(
          "contract",
          [](std::string_view dtype) { return accuracy::contract_budget(parse_dtype(dtype)); })
      .def_static("of_ulps", [](double ulps, std::string_view dtype) {
        return accuracy::ulp_budget(ulps, parse_dtype(dtype));
      });
  module.def("graded_shape", [](const Call& call) { return accuracy::checked_output_shape(call); });
  module.def("graded_dtype",
             [](const Call& call) { return name(accuracy::checked_outline(call).dtype); });
  module.def("show_tensors", accuracy::show_tensors);
  module.def("merge", merge);
  module.def("explain", [](const std::string& summary, std::string_view dtype) {
    return explain(accuracy::summary_from_json(summary), parse_dtype(dtype));
  });
  module.def("explain_witness", [](const std::string& witness, std::string_view dtype) {
    return explain(accuracy::witness_from_json(witness), parse_dtype(dtype));
  });
  module.def("decimal", [](double x, std::string_view dtype) {
    return accuracy::decimal(x, accuracy::format_of(parse_dtype(dtype)));
  });
  module.def(
      "grade",
      [](const Call& call, const Tensor& output, const std::optional<Budget>& budget) {
        return to_json(grade_output(call, output, budget));
      },
      nb::arg("call"), nb::arg("output"), nb::arg("budget").none(), WithoutGil());
}

std::vector<std::string> run_shard(const accuracy::Shard& shard,
                                   const std::vector<Entrant>& entrants) {
  std::vector<std::string> summaries;
  for (const Summary& summary : accuracy::run_shard(shard, entrants))
    summaries.push_back(to_json(summary));
  return summaries;
}

auto search(const std::string& op, std::string_view dtype, std::uint64_t seed, double seconds,
            std::int64_t most_outputs, bool is_guided, const Entrant& entrant) {
  const accuracy::SearchResult found =
      accuracy::search({op, parse_dtype(dtype), seed, seconds, most_outputs, is_guided}, entrant);
  std::map<std::string, std::string> scenarios;
  for (const auto& [key, scenario] : found.scenarios) scenarios[key] = to_json(scenario);
  return std::tuple{found.outputs_tried, to_json(found.summary), scenarios};
}

// For each input and the output: its shape, its strides, its offset, and the size of its memory.
auto placements(const std::string& json) {
  const accuracy::Scenario scenario = accuracy::scenario_from_json(json);
  std::vector<std::tuple<Shape, Shape, std::int64_t, std::int64_t>> found;
  for (std::size_t i = 0; i <= scenario.inputs.size(); ++i) {
    const Shape shape =
        i < scenario.inputs.size() ? scenario.inputs[i].shape : checked_output_shape(scenario);
    accuracy::Storage storage(shape, scenario.dtype, scenario.layout(i));
    const std::int64_t bytes = storage.tensor().data() - storage.memory().data();
    found.emplace_back(shape, storage.tensor().strides(), bytes / item_size(scenario.dtype),
                       storage.memory().numel());
  }
  return found;
}

std::vector<std::string> printed_inputs(const std::string& json) {
  const accuracy::Scenario scenario = accuracy::scenario_from_json(json);
  std::vector<std::string> printed;
  printed.reserve(scenario.inputs.size());
  for (const oracle::Array& input : scenario.inputs) {
    printed.push_back(format_tensor(accuracy::Storage(input, scenario.dtype).tensor()));
  }
  return printed;
}

// These keep the GIL, which an entrant's exchange needs for every call.
void bind_work(nb::module_& module) {
  using accuracy::scenario_from_json;
  nb::class_<accuracy::Shard>(module, "Shard")
      .def("__init__",
           [](accuracy::Shard* self, std::string op, std::string_view dtype, std::string family,
              std::uint64_t seed, std::int64_t first, std::int64_t end) {
             new (self) accuracy::Shard{
                 std::move(op), parse_dtype(dtype), std::move(family), seed, first, end};
           })
      .def("run", run_shard)
      .def("output_count", accuracy::output_count)
      .def("compare",
           [](const accuracy::Shard& shard, const Entrant& first, const Entrant& second) {
             return to_json(compare_shard(shard, {first.runner, second.runner}));
           });
  module.def("search", search);
  module.def("placements", placements);
  module.def("printed_inputs", printed_inputs);
  module.def("sweep_blocks", [](const std::string& op, std::string_view dtype) {
    return accuracy::sweep_blocks(op, parse_dtype(dtype));
  });
  module.attr("SWEEP_BLOCK") = accuracy::kSweepBlock;
  module.def("sweep", [](const std::string& op, std::string_view dtype, std::int64_t first,
                         std::int64_t end, const Entrant& entrant) {
    return to_json(accuracy::sweep(op, parse_dtype(dtype), first, end, entrant));
  });
  module.def("scenario", [](const std::string& op, std::string_view dtype, std::string_view family,
                            std::uint64_t seed, std::int64_t index) {
    return to_json(family == "sweep"
                       ? accuracy::sweep_scenario(op, parse_dtype(dtype), index)
                       : accuracy::make_scenario(op, parse_dtype(dtype), family, seed, index));
  });
  module.def("check_scenario",
             [](const std::string& json) { return to_json(scenario_from_json(json)); });
  module.def("replay", [](const std::string& json, const Entrant& entrant) {
    return to_json(accuracy::Trial(scenario_from_json(json)).run(entrant));
  });
  module.def("shrink", [](const std::string& json, const Entrant& entrant, const std::string& key) {
    return to_json(shrink(scenario_from_json(json), entrant, key));
  });
}

}  // namespace

void bind_accuracy(nb::module_& module) {
  bind_catalogue(module);
  bind_grading(module);
  bind_work(module);
}

}  // namespace lastbit::python
