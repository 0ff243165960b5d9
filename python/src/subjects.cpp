// Subjects, and the two ends of a call to one in another process.
#include <nanobind/ndarray.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>

#include "accuracy/options.h"
#include "accuracy/providers.h"
#include "accuracy/trial.h"
#include "bindings.h"

namespace lastbit::python {
namespace {

using accuracy::Provider;
using Shared = nb::ndarray<std::uint8_t, nb::ndim<1>, nb::c_contig>;
/// Takes the op, the inputs, the output, and the options as JSON. Returns a fault's name and a
/// message, or nothing.
using Callback = std::function<std::optional<std::pair<std::string, std::string>>(
    std::string, std::vector<Tensor>, Tensor, std::string)>;

std::span<std::byte> bytes_of(const Shared& shared) {
  return std::as_writable_bytes(std::span(shared.data(), shared.size()));
}

Provider from_callback(const Callback& callback) {
  const auto run = [callback](const Call& call, const Tensor& out) {
    if (const auto fault = callback(call.op, call.inputs, out, accuracy::to_json(call.options))) {
      throw accuracy::SubjectFault(accuracy::parse_fault(fault->first), fault->second);
    }
  };
  return {{"", "", run}, [](const std::string&, DType) { return true; }};
}

}  // namespace

void bind_subjects(nb::module_& module) {
  nb::class_<Subject>(module, "Subject")
      .def_ro("name", &Subject::name)
      .def_ro("description", &Subject::description);
  module.def("subjects", subjects);
  module.def("mode_change_by", accuracy::mode_change_by);

  nb::class_<Provider>(module, "Provider")
      .def_static("built_in", accuracy::built_in)
      .def_static("from_library", accuracy::from_library)
      .def_static("from_callback", from_callback)
      .def_prop_ro("description", [](const Provider& self) { return self.subject.description; })
      .def_ro("is_untyped", &Provider::is_untyped)
      .def("offers", [](const Provider& self, const std::string& op,
                        std::string_view dtype) { return self.offers(op, parse_dtype(dtype)); })
      .def_prop_ro("is_on_host",
                   [](const Provider& self) { return self.subject.memory == nullptr; })
      .def("run", [](const Provider& self, const Call& call,
                     const Tensor& out) { self.subject.run(call, out); })
      .def("serve", [](const Provider& self, const std::string& request, const Shared& shared) {
        return serve(accuracy::in_process(self.subject), request, bytes_of(shared));
      });

  nb::class_<accuracy::Entrant>(module, "Entrant")
      .def(
          "__init__",
          [](accuracy::Entrant* self, const Shared& shared, accuracy::Exchange exchange,
             const std::optional<accuracy::Budget>& budget) {
            new (self)
                accuracy::Entrant{accuracy::remote(bytes_of(shared), std::move(exchange)), budget};
          },
          nb::arg("shared"), nb::arg("exchange"), nb::arg("budget").none(), nb::keep_alive<1, 2>());
}

}  // namespace lastbit::python
