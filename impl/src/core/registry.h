#pragma once

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "core/text.h"

namespace lastbit {

/// The entries of one type, sorted by name. Each op's own file adds its entry while the program
/// starts, so no central list names the ops. Libraries that do this are linked whole.
template <class Entry>
class Registry {
 public:
  explicit Registry(Entry entry) {
    auto& list = entries();
    const auto later = [&](const Entry& other) { return entry.name < other.name; };
    const auto position = std::find_if(list.begin(), list.end(), later);
    list.insert(position, std::move(entry));
  }

  static const std::vector<Entry>& all() { return entries(); }

  /// Throws std::invalid_argument, calling the entries `what`, if there is no such name.
  static const Entry& find(std::string_view what, std::string_view name) {
    return choose(what, name, all(),
                  [](const Entry& entry) -> std::string_view { return entry.name; });
  }

 private:
  static std::vector<Entry>& entries() {
    static std::vector<Entry> list;
    return list;
  }
};

}  // namespace lastbit
