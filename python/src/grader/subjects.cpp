// Compiled subjects, and the two ends of a call to a subject in another process.
#include <nanobind/ndarray.h>
#include <nanobind/stl/function.h>

#include "grader/allowance.h"
#include "grader/records.h"
#include "subjects/providers.h"

namespace lastbit::python {
namespace {

using accuracy::CallFault;
using accuracy::Placement;
using accuracy::Program;
using accuracy::Provider;
using accuracy::SubjectUnderTest;
using SharedMemory = nb::ndarray<std::uint8_t, nb::ndim<1>, nb::c_contig>;
using Placements = nb::typed<nb::list, Record>;
/// A fault's name and its message, or None.
using Reply = std::optional<std::pair<std::string, nb::str>>;
using PythonExchange = std::function<Reply(Record, Placements)>;

std::span<std::byte> bytes_of(const SharedMemory& shared) {
  return std::as_writable_bytes(std::span(shared.data(), shared.size()));
}

accuracy::Exchange exchange_through(const PythonExchange& exchange) {
  return [exchange](const Program& program,
                    const std::vector<Placement>& places) -> std::optional<CallFault> {
    const Reply reply = exchange(record_of(program), nb::borrow<Placements>(to_record(places)));
    if (!reply) return {};
    return CallFault{accuracy::parse_fault(reply->first), reply->second.c_str()};
  };
}

Reply serve(const Provider& provider, const Record& program, const Placements& places,
            const SharedMemory& shared) {
  const auto operands = operands_in(bytes_of(shared), from_record<std::vector<Placement>>(places));
  const auto fault =
      accuracy::in_process(provider.subject)(from_record<Program>(program), operands);
  if (!fault) return {};
  return std::pair{std::string(name(fault->kind)), nb::borrow<nb::str>(to_record(fault->message))};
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
      .def_prop_ro("description", [](const Provider& self) { return self.subject.description; })
      .def_ro("is_untyped", &Provider::is_untyped)
      .def_prop_ro("is_on_host",
                   [](const Provider& self) { return self.subject.memory == nullptr; })
      .def("offers", [](const Provider& self, const std::string& op,
                        DType dtype) { return self.offers(op, dtype); })
      .def("run", [](const Provider& self, const Call& call,
                     const Tensor& out) { self.subject.run(call, out); })
      .def("serve", serve);

  nb::class_<SubjectUnderTest>(module, "SubjectUnderTest")
      .def(
          "__init__",
          [](SubjectUnderTest* self, const SharedMemory& shared, const PythonExchange& exchange,
             const Allowance& allowance) {
            new (self)
                SubjectUnderTest{accuracy::remote(bytes_of(shared), exchange_through(exchange)),
                                 [allowance](std::string_view op, DType dtype) {
                                   return budget_of(allowance, op, dtype);
                                 }};
          },
          "shared"_a, "exchange"_a, "allowance"_a.none(), nb::keep_alive<1, 2>());
}

}  // namespace lastbit::python
