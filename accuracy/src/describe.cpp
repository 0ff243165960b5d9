#include "describe.h"

#include "core/text.h"

namespace lastbit::accuracy {
namespace {

template <class Print>
std::string element(const oracle::Array& array, std::size_t index, Print print) {
  if (!array.is_complex) return print(array.real[index]);
  return text("(", print(array.real[index]), ", ", print(array.imag[index]), ")");
}

std::string option_value(const std::string& option, const Options& options) {
  if (option == "reduction") return std::string(name(options.reduction));
  if (option == "keepdim") return options.keepdim ? "True" : "False";
  return options.dim.size() == 1 ? text(options.dim[0]) : to_string(options.dim);
}

}  // namespace

std::string describe_call(const Signature& signature, const Shape& shape, const Options& options) {
  std::string description = "shape " + to_string(shape);
  for (const std::string& option : signature.options) {
    description += text(", ", option, "=", option_value(option, options));
  }
  return description;
}

std::string hex_element(const oracle::Array& array, std::size_t index) {
  return element(array, index, hex);
}

std::string decimal_list(const oracle::Array& array, const Format& format) {
  std::string list;
  for (std::size_t index = 0; index < array.real.size(); ++index) {
    list += index == 0 ? "" : ", ";
    list += element(array, index, [&](double x) { return decimal(x, format); });
  }
  return "[" + list + "]";
}

}  // namespace lastbit::accuracy
