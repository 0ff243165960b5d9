#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <map>
#include <random>

#include "arbitrary_calls.h"

namespace lastbit {
namespace {

using testing::Fate;

// Few distinct strides, so that loops often continue one another.
std::vector<Loop> arbitrary_loops() {
  std::vector<Loop> loops(*rc::gen::resize(100, rc::gen::inRange(0, 5)));
  for (Loop& loop : loops) {
    loop.count = *rc::gen::element(0, 1, 2, 2, 2, 3, 3, 4);
    loop.stride[0] = *rc::gen::element(-4, -2, -1, 0, 1, 2, 3, 4, 6);
    loop.stride[1] = *rc::gen::element<std::int64_t>(0, loop.stride[0], 2 * loop.stride[0]);
  }
  return loops;
}

std::vector<Offsets> row_major_offsets(const std::vector<Loop>& loops) {
  std::vector<Offsets> all = {{}};
  for (const Loop& loop : loops) {
    std::vector<Offsets> longer;
    for (const Offsets& outer : all) {
      for (std::int64_t i = 0; i < loop.count; ++i) {
        longer.push_back({outer[0] + i * loop.stride[0], outer[1] + i * loop.stride[1]});
      }
    }
    all = longer;
  }
  return all;
}

std::vector<Offsets> offsets_by_runs(const Nest& nest) {
  std::vector<Offsets> all;
  nest.for_each_run(0, nest.count(), [&](std::int64_t, const Offsets& at, std::int64_t length) {
    for (std::int64_t i = 0; i < length; ++i) {
      all.push_back({at[0] + i * nest.stride()[0], at[1] + i * nest.stride()[1]});
    }
  });
  return all;
}

RC_GTEST_PROP(Nest, InOrderVisitsWhatItsLoopsDoInTheirOrder, ()) {
  const std::vector<Loop> loops = arbitrary_loops();
  RC_ASSERT(offsets_by_runs(Nest::in_order(loops)) == row_major_offsets(loops));
}

RC_GTEST_PROP(Nest, SortedVisitsTheSameInSomeOrder, ()) {
  const std::vector<Loop> loops = arbitrary_loops();
  RC_ASSERT(std::ranges::is_permutation(offsets_by_runs(Nest(loops)), row_major_offsets(loops)));
}

TEST(Plan, AnyCallIsRefusedOrGivesWhatDenseInputsGive) {
  std::map<Fate, int> fates;
  for (unsigned seed = 0; seed < 10'000; ++seed) {
    std::vector<std::uint8_t> bytes(128);
    std::ranges::generate(bytes, std::mt19937(seed));
    ASSERT_NO_THROW(++fates[testing::check_arbitrary_call(bytes)]) << "seed " << seed;
  }
  EXPECT_GT(fates[Fate::computed], 4'000);
  EXPECT_GT(fates[Fate::planned], 50);
  EXPECT_GT(fates[Fate::refused], 1'000);
}

}  // namespace
}  // namespace lastbit
