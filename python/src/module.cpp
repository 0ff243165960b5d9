#include "bindings.h"
#include "lastbit/errors.h"
#include "oracle/oracle.h"

namespace lastbit::python {
namespace {

// nanobind already turns std::invalid_argument into ValueError, and std::out_of_range into
// IndexError.
void translate(const std::exception_ptr& error, void* /*payload*/) {
  try {
    std::rethrow_exception(error);
  } catch (const TypeError& type_error) {
    PyErr_SetString(PyExc_TypeError, type_error.what());
  }
}

std::map<std::string, std::string> build_info() {
  return {{"compiler", LASTBIT_COMPILER},
          {"flags", LASTBIT_FLAGS},
          {"libraries", LASTBIT_LIBRARIES ", " + oracle::library_versions()}};
}

void bind_module(nb::module_& module) {
  // PyTorch never frees its custom ops, which keep our modules and their objects alive at exit.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  const nb::exception<Unavailable> unavailable(module, "Unavailable", PyExc_RuntimeError);
  module.attr("VERSION") = LASTBIT_VERSION;
  module.def("build_info", build_info);
  bind_tensor(module);
  bind_tensor_functions(module);
  bind_calls(module);
  bind_direct_calls(module);
  bind_results(module);
  bind_test_cases(module);
  bind_subjects(module);
  bind_arrays(module);
  bind_checks(module);
  bind_timing(module);
}

}  // namespace
}  // namespace lastbit::python

NB_MODULE(_core, module) { lastbit::python::bind_module(module); }
