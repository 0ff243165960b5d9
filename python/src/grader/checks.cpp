// Grading: of arrays, of a family's cases, by a sweep or a search, and of one case again.
#include "grader/allowance.h"
#include "grader/records.h"
#include "grading/explain.h"
#include "screening/grade_output.h"
#include "screening/sweep.h"
#include "search/search.h"
#include "shrinking/shrink.h"

namespace lastbit::python {
namespace {

void bind_arrays(nb::module_& module) {
  module.def("graded_shape", [](const Call& call) { return accuracy::output_type(call).shape; });
  module.def("graded_dtype", [](const Call& call) { return accuracy::output_type(call).dtype; });
  module.def("show_tensors", accuracy::show_tensors);
  module.def("require_ulps", [](double ulps) { accuracy::ulp_budget(ulps, DType::float32); });
  module.def(
      "grade",
      [](const Call& call, const Tensor& output, const Allowance& allowance) {
        const DType dtype = accuracy::output_type(call).dtype;
        return accuracy::grade_output(call, output, budget_of(allowance, dtype));
      },
      "call"_a, "output"_a, "allowance"_a.none(), nb::call_guard<nb::gil_scoped_release>());
}

// These keep the GIL, which a subject's exchange needs for every call.
void bind_calls_of_subjects(nb::module_& module) {
  using accuracy::CaseRange;
  using accuracy::SubjectUnderTest;
  using Count = std::int64_t;
  nb::class_<CaseRange>(module, "CaseRange")
      .def(nb::init<std::string, accuracy::DTypes, std::string, std::uint64_t, Count, Count,
                    Count>())
      .def("grade", accuracy::grade_cases)
      .def("output_count", accuracy::output_count)
      .def("compare", [](const CaseRange& self, const SubjectUnderTest& first,
                         const SubjectUnderTest& second) {
        return record_of(compare_cases(self, {first.runner, second.runner}));
      });
  module.def("sample_of", [](const std::string& op, accuracy::DTypes dtype,
                             const accuracy::Family& family, std::uint64_t seed) {
    const CaseRange sample = accuracy::sample_of(op, dtype, family, seed);
    return std::tuple{sample.first, sample.end, sample.step};
  });
  module.def("sweep", accuracy::sweep);
  module.def("search", [](const std::string& op, accuracy::DTypes dtype, std::uint64_t seed,
                          double seconds, Count most_outputs, bool is_guided,
                          const SubjectUnderTest& subject) {
    auto found = accuracy::search({op, dtype, seed, seconds, most_outputs, is_guided}, subject);
    return std::tuple{std::move(found.summary), std::move(found.cases), found.outputs_tried};
  });
  module.def("replay", [](const accuracy::TestCase& test, const SubjectUnderTest& subject) {
    return accuracy::PreparedCall(test).run(subject);
  });
  module.def("shrink", accuracy::shrink);
}

}  // namespace

void bind_checks(nb::module_& module) {
  bind_arrays(module);
  bind_calls_of_subjects(module);
}

}  // namespace lastbit::python
