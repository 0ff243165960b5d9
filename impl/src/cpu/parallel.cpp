#include "cpu/parallel.h"

#include <pthread.h>
#include <tbb/blocked_range.h>
#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "core/float_mode.h"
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

// A child of fork() has none of its parent's threads, and may hold locks that they took. So once
// there has been a pool, children leave it and oneTBB alone.
std::atomic<bool> was_pool_made = false;
std::atomic<bool> is_pool_lost = false;
[[maybe_unused]] const int kForkHandler =
    pthread_atfork(nullptr, nullptr, [] { is_pool_lost = was_pool_made.load(); });

// 0 until the count is first set or asked for.
std::atomic<int> thread_count = 0;

// Calls in flight keep the pool that they started with.
std::shared_ptr<Pool> pool(int threads) {
  was_pool_made = true;
  static std::mutex mutex;
  // Never destroyed, since a child would do that too when it exits.
  static auto& current = *new std::shared_ptr<Pool>;
  const std::lock_guard lock(mutex);
  if (!current || current->threads != threads) current = std::make_shared<Pool>(threads);
  return current;
}

}  // namespace

int get_num_threads() {
  int unset = 0;
  if (thread_count == unset) {
    thread_count.compare_exchange_strong(unset, tbb::info::default_concurrency());
  }
  return thread_count;
}

void set_num_threads(std::int64_t count) {
  if (count < 1 || count > kMostThreads) {
    throw std::invalid_argument(
        text("the thread count is ", count, ", but must be from 1 to ", kMostThreads));
  }
  thread_count = static_cast<int>(count);
}

void cpu::run_on_threads(std::int64_t count, std::int64_t grain,
                         const std::function<void(std::int64_t)>& body) {
  const tbb::blocked_range<std::int64_t> all(0, count, static_cast<std::size_t>(grain));
  const auto run_range = [&](const tbb::blocked_range<std::int64_t>& range) {
    const StandardFloatMode mode;
    for (std::int64_t index = range.begin(); index < range.end(); ++index) body(index);
  };
  const int threads = get_num_threads();
  if (threads == 1 || is_pool_lost) return run_range(all);
  pool(threads)->arena.execute([&] { tbb::parallel_for(all, run_range); });
}

}  // namespace lastbit
