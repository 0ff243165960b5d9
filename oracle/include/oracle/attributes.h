#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "oracle/array.h"

namespace lastbit::oracle {

using Attribute = std::variant<bool, std::int64_t, double, std::string, Sizes>;

/// An op's arguments other than its arrays, under PyTorch's names.
using Attributes = std::map<std::string, Attribute, std::less<>>;

/// Nothing if it is absent. Throws std::bad_variant_access if it has another type.
template <class T>
std::optional<T> attribute(const Attributes& attributes, std::string_view name) {
  const auto found = attributes.find(name);
  return found == attributes.end() ? std::nullopt : std::optional(std::get<T>(found->second));
}

}  // namespace lastbit::oracle
