// Building error messages.
#pragma once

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

/// The choice whose name_of() is `wanted`. Otherwise throws, listing the names.
template <class Choices, class NameOf>
const auto& choose(std::string_view what, std::string_view wanted, const Choices& choices,
                   NameOf name_of) {
  for (const auto& choice : choices) {
    if (name_of(choice) == wanted) return choice;
  }
  std::string known;
  for (const auto& choice : choices) known += text(known.empty() ? "" : ", ", name_of(choice));
  throw std::invalid_argument(text("unknown ", what, " '", wanted, "'; choose from ", known));
}

}  // namespace lastbit
