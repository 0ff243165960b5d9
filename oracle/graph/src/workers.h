#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>

#include "oracle/graph.h"

namespace lastbit::oracle::graph {

/// Shares tasks among threads. How work is cut into tasks never depends on their number, so neither
/// do the results.
struct Workers {
  int threads;
  Deadline deadline;

  void check_time() const {
    if (std::chrono::steady_clock::now() > deadline) throw OutOfTime();
  }

  /// Calls work(first, end) for ranges that cover `count` items of about `cost` cells each.
  void share(std::size_t count, std::size_t cost,
             const std::function<void(std::size_t, std::size_t)>& work) const {
    constexpr std::size_t kCellsInTask = 1 << 15;
    const std::size_t grain = std::max<std::size_t>(kCellsInTask / (cost + 1), 1);
    std::atomic<std::size_t> next = 0;
    const auto drain = [&] {
      for (std::size_t first = 0; (first = next.fetch_add(grain)) < count;) {
        check_time();
        work(first, std::min(first + grain, count));
      }
    };
    std::vector<std::future<void>> others;
    while (std::ssize(others) + 1 < threads && (others.size() + 2) * grain <= count) {
      others.push_back(std::async(std::launch::async, drain));
    }
    drain();
    for (std::future<void>& other : others) other.get();
  }
};

}  // namespace lastbit::oracle::graph
