#include "bindings.h"
#include "lastbit/call.h"
#include "lastbit/cuda.h"

namespace lastbit::python {
namespace {

void bind_calls(nb::module_& module) {
  nb::class_<Signature>(module, "Signature")
      .def_ro("name", &Signature::name)
      .def_ro("inputs", &Signature::inputs)
      .def_ro("options", &Signature::options)
      .def_prop_ro("primary", &Signature::primary)
      .def("accepts", [](const Signature& self, std::string_view dtype) {
        return self.accepts(parse_dtype(dtype));
      });
  module.def("signatures", signatures);

  nb::class_<Call>(module, "Call")
      .def("__init__",
           [](Call* self, std::string op, std::vector<Tensor> inputs, std::vector<std::int64_t> dim,
              bool keepdim, std::string_view reduction, double beta, double correction) {
             new (self)
                 Call{std::move(op),
                      std::move(inputs),
                      {std::move(dim), keepdim, parse_reduction(reduction), beta, correction}};
           })
      .def(
          "set_segments",
          [](Call& call, std::string_view reduce, std::optional<Tensor> lengths,
             std::optional<Tensor> offsets, std::int64_t axis, bool unsafe,
             std::optional<double> initial) {
            call.options.reduce = parse_reduce(reduce);
            call.options.segments = {std::move(lengths), std::move(offsets), axis, unsafe, initial};
          },
          nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg().none())
      .def("output_dtype", [](const Call& call) { return name(output_dtype(call)); })
      .def("output_shape", [](const Call& call) { return output_shape(call); })
      .def(
          "run", [](const Call& call, const std::optional<Tensor>& out) { return run(call, out); },
          nb::arg("out").none(), nb::call_guard<nb::gil_scoped_release>());
}

void bind_runtime(nb::module_& module) {
  module.def("get_num_threads", get_num_threads);
  module.def("set_num_threads", set_num_threads);
  module.def("get_target", [] { return name(current_target()); });
  module.def("set_target", [](std::string_view target) { set_target(parse_target(target)); });
  module.def("cuda_is_built", cuda::is_built);
  module.def("cuda_unavailable_reason", [] { return cuda::unavailable_reason(); });
  module.def("cuda_device_name", [] { return cuda::device_name(); });
  module.def("targets", [] {
    std::map<std::string_view, bool> availability;
    for (const Target target : kTargets) availability[name(target)] = is_available(target);
    return availability;
  });
}

}  // namespace

void bind_kernels(nb::module_& module) {
  bind_calls(module);
  bind_runtime(module);
}

}  // namespace lastbit::python
