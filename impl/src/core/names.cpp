// The names of the public enumerations.
#include <array>

#include "core/text.h"
#include "lastbit/call.h"

namespace lastbit {
namespace {

constexpr auto kNameOf = [](auto value) { return name(value); };

}  // namespace

std::string_view name(DType dtype) {
  constexpr std::array kNames = {
      "float16", "bfloat16", "float32", "float64", "complex64", "complex128",    "bool",
      "uint8",   "int8",     "int16",   "int32",   "int64",     "float8_e4m3fn", "float8_e5m2"};
  return kNames.at(static_cast<std::size_t>(dtype));
}

std::string_view name(Target target) {
  constexpr std::array kNames = {"scalar", "avx2", "avx512"};
  return kNames.at(static_cast<std::size_t>(target));
}

std::string_view name(Reduction reduction) {
  constexpr std::array kNames = {"none", "sum", "mean"};
  return kNames.at(static_cast<std::size_t>(reduction));
}

std::string_view name(Reduce reduce) {
  constexpr std::array kNames = {"sum", "mean", "min", "max", "prod"};
  return kNames.at(static_cast<std::size_t>(reduce));
}

Reduce parse_reduce(std::string_view text) {
  const bool is_alias = text == "amin" || text == "amax";
  return choose("reduce", is_alias ? text.substr(1) : text, kReduces, kNameOf);
}

DType parse_dtype(std::string_view text) {
  for (const DType dtype : kIntegralDTypes) {
    if (name(dtype) == text) return dtype;
  }
  for (const DType dtype : kFloat8DTypes) {
    if (name(dtype) == text) return dtype;
  }
  return choose("dtype", text, kDTypes, kNameOf);
}

Target parse_target(std::string_view text) { return choose("target", text, kTargets, kNameOf); }

Reduction parse_reduction(std::string_view text) {
  return choose("reduction", text, kReductions, kNameOf);
}

}  // namespace lastbit
