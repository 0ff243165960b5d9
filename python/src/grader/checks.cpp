// Grading a subject: on a family's cases, by a sweep or a search, and on one case again.
#include "grader/records.h"
#include "screening/sweep.h"
#include "search/search.h"
#include "shrinking/shrink.h"

namespace lastbit::python {

// These keep the GIL, which a subject's exchange needs for every call.
void bind_checks(nb::module_& module) {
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

}  // namespace lastbit::python
