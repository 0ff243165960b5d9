#pragma once

#include <cstdint>
#include <functional>

namespace lastbit::cpu {

/// Elements below which a task is not worth handing to another thread.
inline constexpr std::int64_t kTaskElements = 1 << 14;

void run_on_threads(std::int64_t count, std::int64_t grain,
                    const std::function<void(std::int64_t)>& body);

/// Calls body(i) for each i in [0, count), in any order, on any thread. Each call handles about
/// `elements` elements. Callers fix what an index means, so the thread count cannot alter results.
template <class Body>
void parallel_for(std::int64_t count, std::int64_t elements, const Body& body) {
  const std::int64_t grain = elements >= kTaskElements ? 1 : kTaskElements / (elements + 1) + 1;
  if (count > grain) return run_on_threads(count, grain, std::cref(body));
  for (std::int64_t index = 0; index < count; ++index) body(index);
}

}  // namespace lastbit::cpu
