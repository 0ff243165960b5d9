#include "calls/dtypes.h"

#include <stdexcept>

#include "core/text.h"

namespace lastbit::accuracy {
namespace {

constexpr std::string_view kSeparator = "_to_";

}  // namespace

DTypes::DTypes(DType from, DType to) : input(from), output(to) {
  if (is_integral(from) || is_integral(to) || is_complex(from) != is_complex(to)) {
    throw std::invalid_argument(text("an input in ", name(from), " cannot give an output in ",
                                     name(to), "; both must be real floats, or both complex"));
  }
}

std::string label(DTypes dtypes) {
  const std::string_view input = name(dtypes.input);
  return dtypes.differ() ? text(input, kSeparator, name(dtypes.output)) : text(input);
}

DTypes parse_dtypes(std::string_view text) {
  const std::size_t end = text.find(kSeparator);
  if (end == std::string_view::npos) return parse_dtype(text);
  return {parse_dtype(text.substr(0, end)), parse_dtype(text.substr(end + kSeparator.size()))};
}

}  // namespace lastbit::accuracy
