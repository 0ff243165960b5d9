// Remembers the plans of recent calls, by all that a plan depends on besides addresses.
#pragma once

#include <algorithm>
#include <bit>
#include <list>
#include <span>

#include "core/options.h"
#include "core/planned_call.h"
#include "kernels/host_arrays.h"

namespace lastbit::python {

/// It serves one call at a time.
class RecentCalls {
 public:
  /// `arrays` are the inputs, and then `out` if it was given. Returns null for a new kind of call.
  PlannedCall* find(const Op& op, const Options& options, std::span<const HostArray> arrays) {
    key_.clear();
    add(std::bit_cast<std::intptr_t>(&op));
    for (const HostArray& array : arrays) {
      add(array.shape);
      add(array.strides);
      add(array.dtype);
    }
    for_each_option(options, [&](std::string_view /*option*/, const auto& field) { add(field); });
    const auto found = std::ranges::find(entries_, key_, &Entry::key);
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return &found->call;
  }

  /// Keeps the call that the last find() did not have.
  void keep(PlannedCall call) {
    if (entries_.size() == kMostEntries) entries_.pop_back();
    entries_.push_front({key_, std::move(call)});
  }

 private:
  // Enough for the calls of a training step, and few enough that a search is short.
  static constexpr std::size_t kMostEntries = 32;

  using Key = std::vector<std::int64_t>;

  struct Entry {
    Key key;
    PlannedCall call;
  };

  template <class Field>
  void add(const Field& field) {
    if constexpr (std::is_same_v<Field, Shape>) {
      add(field.size());
      for (const std::int64_t each : field) add(each);
    } else if constexpr (std::is_same_v<Field, std::optional<Tensor>>) {
      // A call that reads such a tensor is never kept.
      add(field.has_value());
    } else if constexpr (std::is_same_v<Field, std::optional<double>>) {
      add(field.has_value());
      if (field) add(*field);
    } else if constexpr (std::is_same_v<Field, double>) {
      add(std::bit_cast<std::int64_t>(field));
    } else {
      key_.push_back(static_cast<std::int64_t>(field));
    }
  }

  Key key_;
  // The most recently used comes first.
  std::list<Entry> entries_;
};

}  // namespace lastbit::python
