// Converts the grader's structs to and from plain Python data, field by field. That is how they
// reach files and pipes, so no C++ reads or writes JSON.
#pragma once

#include <array>
#include <ranges>
#include <tuple>

#include "bindings.h"
#include "calls/test_case.h"
#include "grading/comparison.h"

namespace lastbit::python {

template <class Struct>
struct Fields;

/// Names all of a struct's fields, in their order. It stops compiling when the struct gains one.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define LASTBIT_FIELDS(Struct, ...)                          \
  template <>                                                \
  struct Fields<accuracy::Struct> {                          \
    static constexpr std::string_view kNames = #__VA_ARGS__; \
    static auto of(auto& whole) {                            \
      auto& [__VA_ARGS__] = whole;                           \
      return std::tie(__VA_ARGS__);                          \
    }                                                        \
  }
// NOLINTEND(bugprone-macro-parentheses)

LASTBIT_FIELDS(Budget, ulps, scale_factor, allows_conventions, noise);
LASTBIT_FIELDS(Witness, family, case_index, call, output, index, part, inputs, dtypes, row_length,
               row_start, got, rounded, exact, ulps, budget_share, message, noise, over_noise,
               rms_over_noise);
LASTBIT_FIELDS(Example, label, input, expected, got, fault);
LASTBIT_FIELDS(Chart, title, x_label, y_label, columns, rows, extent, labels, ulps, remarks,
               expected, got);
LASTBIT_FIELDS(Summary, budget, calls, lost_calls, outputs, screened, measured, correctly_rounded,
               nonzero, told_from_zero, ulp_sum, max_ulp, max_budget_share, max_distance,
               max_relative, ulps_needed, needed_sum, needed_histogram, faults, known, conventions,
               histogram, by_input, witnesses, examples, charts, omissions, max_over_noise,
               noise_squares, noisy);
LASTBIT_FIELDS(ComparisonCounts, farther, level, not_compared);
LASTBIT_FIELDS(Gap, size, witnesses);
LASTBIT_FIELDS(Comparison, total, by_input, widest, first_failure);
LASTBIT_FIELDS(Layout, order, steps, offset);
LASTBIT_FIELDS(Node, op, arguments, attributes, output);
LASTBIT_FIELDS(Program, name, nodes);
LASTBIT_FIELDS(Placement, name, dtype, start, size, origin, shape, strides);

#undef LASTBIT_FIELDS

template <class T>
concept HasFields = requires {
  Fields<T>::kNames;
};

template <class T>
concept IsMap = requires {
  typename T::mapped_type;
};

template <class T>
concept IsOptional = std::is_same_v<T, std::optional<typename T::value_type>>;

/// Calls visit(key, field) for each field.
template <class Struct, class Visit>
void for_each_field(Struct& whole, Visit visit) {
  using Own = Fields<std::remove_const_t<Struct>>;
  std::string_view rest = Own::kNames;
  const auto next_key = [&] {
    const std::string_view name = rest.substr(0, rest.find(','));
    nb::str key(name.data(), name.size());
    rest.remove_prefix(std::min(name.size() + 2, rest.size()));
    return key;
  };
  std::apply([&](auto&... fields) { (visit(next_key(), fields), ...); }, Own::of(whole));
}

/// A map whose keys are numbers becomes a list of pairs.
template <class T>
nb::object to_record(const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    // A subject's message need not be valid UTF-8.
    return nb::steal(PyUnicode_DecodeUTF8(value.data(), std::ssize(value), "replace"));
  } else if constexpr (IsOptional<T>) {
    return value ? to_record(*value) : nb::none();
  } else if constexpr (HasFields<T>) {
    nb::dict record;
    for_each_field(value, [&](const nb::str& key, auto& field) { record[key] = to_record(field); });
    return record;
  } else if constexpr (IsMap<T>) {
    nb::list pairs;
    for (const auto& [key, item] : value) pairs.append(nb::make_tuple(key, to_record(item)));
    if (std::is_arithmetic_v<typename T::key_type>) return pairs;
    return nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(pairs);
  } else if constexpr (std::ranges::range<T>) {
    nb::list items;
    for (const auto& item : value) items.append(to_record(item));
    return items;
  } else {
    return nb::cast(value);
  }
}

/// Keys that are not fields are ignored. Throws for a missing field, or one of another type.
template <class T>
void read_record(nb::handle record, T& value) {
  if constexpr (std::is_same_v<T, DType>) {
    value = parse_dtype(nb::cast<std::string>(record));
  } else if constexpr (IsOptional<T>) {
    if (!record.is_none()) read_record(record, value.emplace());
  } else if constexpr (HasFields<T>) {
    for_each_field(value,
                   [&](const nb::str& key, auto& field) { read_record(record[key], field); });
  } else if constexpr (IsMap<T>) {
    const bool is_dict = nb::isinstance<nb::dict>(record);
    for (const nb::handle pair : is_dict ? record.attr("items")() : nb::borrow(record)) {
      read_record(pair[1], value[nb::cast<typename T::key_type>(pair[0])]);
    }
  } else if constexpr (requires { value.emplace_back(); }) {
    for (const nb::handle item : record) read_record(item, value.emplace_back());
  } else if (!nb::try_cast(record, value)) {
    throw std::invalid_argument(std::string(nb::repr(record).c_str()).substr(0, 80) +
                                " has the wrong type, or is out of range");
  }
}

template <class T>
T from_record(nb::handle record) {
  T value{};
  read_record(record, value);
  return value;
}

template <class Struct>
Record record_of(const Struct& whole) {
  return nb::borrow<nb::dict>(to_record(whole));
}

/// Gives a class record(), a constructor from that, and pickling.
template <class T>
void add_records(nb::class_<T>& bound, Record (*write)(const T&), T (*read)(const Record&)) {
  const auto construct = [read](T* self, const Record& record) { new (self) T(read(record)); };
  bound.def("__init__", construct, "record"_a)
      .def("record", write)
      .def("__getstate__", write)
      .def("__setstate__", construct);
}

}  // namespace lastbit::python
