#include "cpu/parallel.h"

#include <tbb/blocked_range.h>
#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <memory>
#include <mutex>
#include <optional>

#include "core/text.h"
#include "lastbit/runtime.h"

namespace lastbit {
namespace {

constexpr int kMostThreads = 1024;

// An arena of our own leaves the application's use of oneTBB alone.
struct Pool {
  explicit Pool(int count) : threads(count), arena(count) {
    // oneTBB starts no more threads than there are cores unless it is told to.
    if (count > tbb::info::default_concurrency()) {
      oversubscription.emplace(tbb::global_control::max_allowed_parallelism, count);
    }
  }

  int threads;
  std::optional<tbb::global_control> oversubscription;
  tbb::task_arena arena;
};

// Calls in flight keep the pool that they started with.
std::shared_ptr<Pool> pool(std::optional<int> new_count = {}) {
  static std::mutex mutex;
  static std::shared_ptr<Pool> current;
  const std::lock_guard lock(mutex);
  if (!current || (new_count && *new_count != current->threads)) {
    current = std::make_shared<Pool>(new_count.value_or(tbb::info::default_concurrency()));
  }
  return current;
}

}  // namespace

int get_num_threads() { return pool()->threads; }

void set_num_threads(std::int64_t count) {
  if (count < 1 || count > kMostThreads) {
    throw std::invalid_argument(
        text("the thread count is ", count, ", but must be from 1 to ", kMostThreads));
  }
  pool(static_cast<int>(count));
}

void cpu::run_on_threads(std::int64_t count, std::int64_t grain,
                         const std::function<void(std::int64_t)>& body) {
  const tbb::blocked_range<std::int64_t> all(0, count, static_cast<std::size_t>(grain));
  const auto run_range = [&](const tbb::blocked_range<std::int64_t>& range) {
    for (std::int64_t index = range.begin(); index < range.end(); ++index) body(index);
  };
  const std::shared_ptr<Pool> threads = pool();
  if (threads->threads == 1) return run_range(all);
  threads->arena.execute([&] { tbb::parallel_for(all, run_range); });
}

}  // namespace lastbit
