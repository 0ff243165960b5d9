// Summaries cross into Python as the JSON that result files hold.
#include "accuracy/grader.h"
#include "accuracy/shard.h"
#include "accuracy/suite.h"
#include "bindings.h"
#include "core/text.h"

namespace lastbit::python {
namespace {

using accuracy::Budget;

struct FamilyInfo {
  std::string name;
  std::string description;
  std::int64_t quick_cases;
  std::int64_t nightly_cases;
};

std::vector<FamilyInfo> families(std::string_view op, std::string_view dtype) {
  std::vector<FamilyInfo> found;
  for (const accuracy::Family* family : accuracy::families(op, parse_dtype(dtype))) {
    found.push_back({family->name, family->description,
                     case_count(op, *family, accuracy::Profile::quick),
                     case_count(op, *family, accuracy::Profile::nightly)});
  }
  return found;
}

std::vector<std::string> run_shard(const std::string& op, std::string_view dtype,
                                   const std::string& family, std::uint64_t seed,
                                   std::int64_t first, std::int64_t end,
                                   const std::vector<std::string>& subject_names,
                                   const std::optional<Budget>& budget) {
  const std::vector<Subject> offered = subjects(op);
  std::vector<Subject> chosen;
  chosen.reserve(subject_names.size());
  for (const std::string& wanted : subject_names) {
    chosen.push_back(choose("subject", wanted, offered, std::mem_fn(&Subject::name)));
  }
  std::vector<std::string> summaries;
  for (const accuracy::Summary& summary :
       accuracy::run_shard({op, parse_dtype(dtype), family, seed, first, end}, chosen, budget)) {
    summaries.push_back(to_json(summary));
  }
  return summaries;
}

std::string merge(const std::vector<std::string>& summaries) {
  accuracy::Summary total;
  for (const std::string& json : summaries) total.merge(accuracy::summary_from_json(json));
  return to_json(total);
}

std::string crash_summary(const std::string& family, std::int64_t first_case,
                          const std::string& message) {
  accuracy::Summary summary;
  summary.count(accuracy::Fault::crash);
  accuracy::Witness& witness = summary.witnesses[std::string(name(accuracy::Fault::crash))];
  witness.family = family;
  witness.case_index = first_case;
  witness.message = message;
  return to_json(summary);
}

std::string grade(const Call& call, const Tensor& output, const std::optional<Budget>& budget) {
  return to_json(accuracy::Grader(call).grade(output, budget));
}

}  // namespace

void bind_accuracy(nb::module_& module) {
  nb::class_<Budget>(module, "Budget")
      .def_static(
          "contract",
          [](std::string_view dtype) { return accuracy::contract_budget(parse_dtype(dtype)); })
      .def_static("of_ulps", [](double ulps, std::string_view dtype) {
        return accuracy::ulp_budget(ulps, parse_dtype(dtype));
      });
  nb::class_<FamilyInfo>(module, "Family")
      .def_ro("name", &FamilyInfo::name)
      .def_ro("description", &FamilyInfo::description)
      .def_ro("quick_cases", &FamilyInfo::quick_cases)
      .def_ro("nightly_cases", &FamilyInfo::nightly_cases);
  nb::class_<Subject>(module, "Subject")
      .def_ro("name", &Subject::name)
      .def_ro("description", &Subject::description);

  module.def("families", families);
  module.def("subjects", subjects);
  module.def("op_description", [](std::string_view op) { return accuracy::suite(op).description; });
  module.def("axis_label", [](std::string_view op) { return accuracy::suite(op).axis.label; });
  module.def("merge", merge);
  module.def("crash_summary", crash_summary);
  module.def("run_shard", run_shard, nb::call_guard<nb::gil_scoped_release>());
  module.def("grade", grade, nb::arg("call"), nb::arg("output"), nb::arg("budget").none(),
             nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace lastbit::python
