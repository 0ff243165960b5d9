// Summaries, their witnesses and their verdicts.
#include "grader/records.h"
#include "grading/explain.h"
#include "metric/verdict.h"

namespace lastbit::python {
namespace {

using accuracy::Summary;
using accuracy::Witness;

// With what is derived from the fields, so that readers of the files need no arithmetic or rules of
// their own.
Record summary_record(const Summary& summary) {
  Record record = record_of(summary);
  record["verdict"] = name(verdict(summary));
  record["unchecked"] = unchecked(summary);
  record["mean_ulp"] = summary.mean_ulp();
  record["p99_ulp"] = summary.quantile_ulp(0.99);
  record["mean_needed"] = summary.needed_sum / std::max(static_cast<double>(summary.measured), 1.0);
  record["p99_needed"] = summary.quantile_needed(0.99);
  record["rms_over_noise"] = summary.rms_over_noise();
  return record;
}

template <class T>
T of_record(const Record& record) {
  return from_record<T>(record);
}

}  // namespace

void bind_results(nb::module_& module) {
  nb::class_<Witness> witness(module, "Witness");
  add_records(witness, record_of<Witness>, of_record<Witness>);
  witness.def_ro("family", &Witness::family)
      .def_ro("case_index", &Witness::case_index)
      .def_ro("row_length", &Witness::row_length)
      .def("explain", [](const Witness& self) { return explain(self); });

  nb::class_<Summary> summary(module, "Summary");
  add_records(summary, summary_record, of_record<Summary>);
  summary.def(nb::init<>())
      .def_ro("calls", &Summary::calls)
      .def_ro("outputs", &Summary::outputs)
      .def_ro("max_budget_share", &Summary::max_budget_share)
      .def_ro("ulps_needed", &Summary::ulps_needed)
      .def_ro("max_over_noise", &Summary::max_over_noise)
      .def_ro("faults", &Summary::faults)
      .def_ro("conventions", &Summary::conventions)
      .def_prop_ro(
          "witnesses", [](const Summary& self) { return self.witnesses; }, nb::rv_policy::move)
      .def_prop_ro("passed",
                   [](const Summary& self) { return verdict(self) == accuracy::Verdict::passed; })
      .def("takes_witness", &Summary::takes_witness, "key"_a, "later"_a)
      .def("key_to_show", &Summary::key_to_show)
      .def("merge", &Summary::merge)
      .def("excuse", &Summary::excuse)
      .def("attribute_to", &Summary::attribute_to)
      .def("leave_unchecked", &Summary::leave_unchecked)
      .def("explain", [](const Summary& self) { return explain(self); });

  module.def("total_of",
             [](const std::vector<std::pair<std::string, Summary>>& families,
                accuracy::DTypes dtypes) { return accuracy::total_of(families, dtypes.output); });
  module.def("faults", accuracy::fault_names);
  module.def("is_failure", accuracy::is_failure);
  module.def("remark_on", accuracy::remark_on);
  module.def("conventions", accuracy::conventions);
}

}  // namespace lastbit::python
