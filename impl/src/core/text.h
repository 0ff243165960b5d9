// Building error messages.
#pragma once

#include <functional>
#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace lastbit {

template <class... Pieces>
std::string text(const Pieces&... pieces) {
  std::ostringstream stream;
  stream.imbue(std::locale::classic());
  (stream << ... << pieces);
  return stream.str();
}

/// text(print(item)) for each item, with the separator between them.
template <class Items, class Print = std::identity>
std::string join(const Items& items, std::string_view separator = ", ", Print print = {}) {
  std::string all;
  std::string_view before;
  for (const auto& item : items) {
    all += text(before, print(item));
    before = separator;
  }
  return all;
}

/// The choice whose name_of() is `wanted`. Otherwise throws, listing the names.
template <class Choices, class NameOf>
const auto& choose(std::string_view what, std::string_view wanted, const Choices& choices,
                   NameOf name_of) {
  for (const auto& choice : choices) {
    if (name_of(choice) == wanted) return choice;
  }
  throw std::invalid_argument(
      text("unknown ", what, " '", wanted, "'; choose from ", join(choices, ", ", name_of)));
}

}  // namespace lastbit
