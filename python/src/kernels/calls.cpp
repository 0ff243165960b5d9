#include "bindings.h"
#include "core/options.h"
#include "cpu/targets.h"
#include "lastbit/cuda.h"

namespace lastbit::python {
namespace {

// What lastbit/_kernels/calls.py checks an option to be.
template <class Field>
std::string_view kind_of(const Field& /*field*/) {
  if (std::is_enum_v<Field>) return "word";
  if (std::is_same_v<Field, Shape>) return "integers";
  if (std::is_same_v<Field, bool>) return "flag";
  if (std::is_same_v<Field, std::int64_t>) return "integer";
  if (std::is_same_v<Field, double>) return "real";
  return std::is_same_v<Field, std::optional<double>> ? "optional real" : "optional indices";
}

Options options_from(const nb::dict& given) {
  Options options;
  for_each_option(options, [&]<class Field>(std::string_view option, Field& field) {
    const nb::str key(option.data(), option.size());
    if (!given.contains(key)) return;
    if constexpr (std::is_enum_v<Field>) {
      parse_option(nb::cast<std::string>(given[key]), field);
    } else {
      field = nb::cast<Field>(given[key]);
    }
  });
  return options;
}

void bind_signatures(nb::module_& module) {
  nb::class_<Signature>(module, "Signature")
      .def_ro("name", &Signature::name)
      .def_ro("inputs", &Signature::inputs)
      .def_ro("options", &Signature::options)
      .def_prop_ro("primary", &Signature::primary)
      .def("accepts", [](const Signature& self, accuracy::DTypes dtypes) {
        return self.accepts(dtypes.input);
      });
  module.def("signatures", signatures);
  module.def("option_kinds", [] {
    std::map<std::string_view, std::string_view> kinds;
    const Options options;
    for_each_option(options,
                    [&](auto option, const auto& field) { kinds[option] = kind_of(field); });
    return kinds;
  });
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
    std::map<std::string_view, std::optional<std::string>> reasons;
    for (const Target target : kTargets) reasons[name(target)] = unavailable_reason(target);
    return reasons;
  });
  module.def("processor_mismatch", processor_mismatch);
  module.def("is_tuned", [](std::string_view target) { return is_tuned(parse_target(target)); });
}

}  // namespace

void bind_calls(nb::module_& module) {
  bind_signatures(module);
  nb::class_<Call>(module, "Call")
      .def("__init__",
           [](Call* self, std::string op, std::vector<Tensor> inputs, const Record& options) {
             new (self) Call{std::move(op), std::move(inputs), options_from(options)};
           })
      .def("output_dtype", [](const Call& call) { return output_dtype(call); })
      .def("output_shape", [](const Call& call) { return output_shape(call); })
      .def(
          "run", [](const Call& call, const std::optional<Tensor>& out) { return run(call, out); },
          "out"_a.none(), nb::call_guard<nb::gil_scoped_release>());
  bind_runtime(module);
}

}  // namespace lastbit::python
