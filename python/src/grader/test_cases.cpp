// Test cases, and the ops and families that they come from.
#include "calls/describe.h"
#include "core/text.h"
#include "grader/records.h"
#include "inputs/suite.h"
#include "lastbit/tensors.h"
#include "screening/screening.h"
#include "screening/sweep.h"

namespace lastbit::python {
namespace {

using accuracy::DTypes;
using accuracy::Input;
using accuracy::TestCase;

double number_in(const std::string& written) {
  const std::optional<double> value = accuracy::parse_number(written);
  if (!value) throw std::invalid_argument(text('\'', written.substr(0, 80), "' is not a number"));
  return *value;
}

// As docs/results.md describes an input of a saved case.
Record input_record(const Input& input) {
  const auto& [shape, real, imag, is_complex] = input.values;
  nb::dict record;
  record["name"] = input.name;
  record["dtype"] = input.dtype;
  record["shape"] = shape;
  record["layout"] = to_record(input.layout);
  const auto in_hex = std::views::transform(accuracy::hex);
  if (is_integral(input.dtype)) {
    record["values"] = Shape(real.begin(), real.end());
    return record;
  }
  record["real"] = to_record(real | in_hex);
  if (is_complex) record["imag"] = to_record(imag | in_hex);
  return record;
}

Input input_from(nb::handle record) {
  Input input{from_record<std::string>(record["name"]), from_record<DType>(record["dtype"]), {}};
  read_record(record["layout"], input.layout);
  oracle::Array& array = input.values;
  read_record(record["shape"], array.shape);
  array.is_complex = is_complex(input.dtype);
  const auto read = [&](const char* key, std::vector<double>& values) {
    for (const nb::handle each : nb::getattr(record, "get")(key, nb::tuple())) {
      values.push_back(is_integral(input.dtype) ? double(from_record<std::int64_t>(each))
                                                : number_in(from_record<std::string>(each)));
    }
  };
  read(is_integral(input.dtype) ? "values" : "real", array.real);
  if (array.is_complex) read("imag", array.imag);
  return input;
}

Record case_record(const TestCase& test) {
  Record record = record_of(test.program);
  record["inputs"] = to_record(test.inputs | std::views::transform(input_record));
  record["output_layouts"] = to_record(test.output_layouts);
  if (test.output_dtype) record["output_dtype"] = *test.output_dtype;
  return record;
}

TestCase case_from(const Record& record) {
  TestCase test{from_record<accuracy::Program>(record), {}, {}};
  for (const nb::handle input : record["inputs"]) test.inputs.push_back(input_from(input));
  read_record(record["output_layouts"], test.output_layouts);
  read_record(record.attr("get")("output_dtype"), test.output_dtype);
  validate(test);
  return test;
}

// Of each input and then each output, as if it had a memory of its own.
std::vector<Record> placements(const TestCase& test) {
  std::vector<Record> found;
  const auto add = [&](const std::string& name, accuracy::Storage storage) {
    const Tensor tensor = storage.tensor();
    const Tensor memory = storage.memory();
    found.push_back(record_of(accuracy::Placement{name, tensor.dtype(), 0, memory.nbytes(),
                                                  tensor.data() - memory.data(), tensor.shape(),
                                                  tensor.strides()}));
  };
  for (const Input& each : test.inputs)
    add(each.name, {each.values.shape, each.dtype, each.layout});
  for (std::size_t node = 0; const auto& [shape, dtype] : output_types(test)) {
    add(test.program.nodes[node].output, {shape, dtype, test.output_layouts[node]});
    ++node;
  }
  return found;
}

void bind_catalogue(nb::module_& module) {
  using accuracy::Family;
  nb::class_<Family>(module, "Family")
      .def_ro("name", &Family::name)
      .def_ro("description", &Family::description)
      .def_ro("is_costly", &Family::is_costly);
  module.def(
      "families",
      [](std::string_view op, DTypes dtypes) { return accuracy::families(op, dtypes.input); },
      nb::rv_policy::reference);
  module.def("case_count", [](std::string_view op, const Family& family, bool is_nightly) {
    return case_count(op, family,
                      is_nightly ? accuracy::Profile::nightly : accuracy::Profile::quick);
  });
  module.def("gradable_ops", accuracy::gradable_ops);
  module.def("signature", accuracy::arguments, nb::rv_policy::copy);
  module.def("default_attributes", [](const Signature& op) {
    return nb::borrow<Record>(to_record(accuracy::attributes_of(op)));
  });
  module.def("op_description", [](std::string_view op) { return accuracy::suite(op).description; });
  module.def("axis_label", [](std::string_view op) { return accuracy::suite(op).axis.label; });
  module.def("can_screen", accuracy::can_screen);
  module.def("sweep_blocks", accuracy::sweep_blocks);
  module.def("sweep_block_size", accuracy::sweep_block_size);
  module.attr("SWEEP_BLOCK") = accuracy::kSweepBlock;
}

}  // namespace

void bind_test_cases(nb::module_& module) {
  bind_catalogue(module);
  nb::class_<TestCase> bound(module, "TestCase");
  add_records(bound, case_record, case_from);
  bound.def_prop_ro("name", [](const TestCase& self) { return self.program.name; })
      .def_prop_ro("dtype", accuracy::dtypes_of)
      .def_prop_ro("program", [](const TestCase& self) { return record_of(self.program); })
      .def_prop_ro("description", accuracy::describe_call)
      .def("placements", placements)
      .def("printed_input", [](const TestCase& self, std::string_view name) {
        const Input& input = self.input(name);
        return format_tensor(accuracy::Storage(input.values, input.dtype).tensor());
      });
  module.def("make_test_case", [](const std::string& op, DTypes dtypes, std::string_view family,
                                  std::uint64_t seed, std::int64_t index) {
    return family == "sweep" ? accuracy::sweep_case(op, dtypes, index)
                             : accuracy::make_test_case(op, dtypes, family, seed, index);
  });
  module.def("to_hex", [](double x) { return accuracy::hex(x); });
  module.def("parse_number", number_in);
  module.def("decimal", [](double x, DTypes dtypes) {
    return accuracy::decimal(x, accuracy::format_of(dtypes.output));
  });
}

}  // namespace lastbit::python
