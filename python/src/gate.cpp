#include <nanobind/stl/tuple.h>

#include "bindings.h"
#include "statistics.h"

namespace lastbit::python {

void bind_gate(nb::module_& module) {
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
