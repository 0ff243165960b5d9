// The benchmarks' calls, and the gate's statistics.
#include "grader/records.h"
#include "statistics.h"
#include "workloads.h"

namespace lastbit::python {

void bind_timing(nb::module_& module) {
  // The call's arrays by name, its attributes, and its result's shape.
  module.def("workload", [](std::string_view op, const std::string& workload, DType dtype,
                            std::int64_t elements) {
    const Signature& own = accuracy::arguments(op);
    const Call call = perf::workload_named(own, workload).make(dtype, elements);
    return std::tuple{accuracy::tensors_of(own, call),
                      nb::borrow<Record>(to_record(accuracy::attributes_of(own, call.options))),
                      accuracy::output_type(call).shape};
  });
  module.def("median_interval", [](std::vector<double> ratios, double risk) {
    const perf::RatioInterval found = perf::median_interval(std::move(ratios), risk);
    return std::tuple{found.low, found.median, found.high};
  });
  module.def("mann_whitney",
             [](const std::vector<double>& first, const std::vector<double>& second) {
               return perf::mann_whitney(first, second);
             });
}

}  // namespace lastbit::python
