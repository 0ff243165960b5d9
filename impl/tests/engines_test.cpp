// What the engines promise besides accuracy, which accuracy/tests checks against the oracle.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <numeric>

#include "core/text.h"
#include "lastbit/ops.h"
#include "lastbit/tensors.h"
#include "support.h"

namespace lastbit {
namespace {

using testing::bits_of;
using testing::kWorkloads;
using testing::random_call;

class EveryOp : public ::testing::TestWithParam<Signature> {
 protected:
  template <class Check>
  void for_each_call(Check check) const {
    for (const DType dtype : kDTypes) {
      if (!GetParam().accepts(dtype)) continue;
      // A sample has every workload in float32, and a different quarter of them in each other
      // dtype.
      const bool takes_all = testing::takes_every_case() || dtype == DType::float32;
      std::size_t turn = static_cast<std::size_t>(dtype) + GetParam().name.size();
      for (const auto& [shape, options] : kWorkloads) {
        if (turn++ % 4 != 0 && !takes_all) continue;
        SCOPED_TRACE(text(name(dtype), " ", to_string(shape)));
        // Long rows would be all NaN with special values, which would hide any difference.
        check(random_call(GetParam(), dtype, shape, options, shape.size() == 3));
      }
    }
  }
};

TEST_P(EveryOp, GivesTheSameBitsForAnyThreadCount) {
  for_each_call([](const Call& call) {
    set_num_threads(1);
    const auto expected = bits_of(run(call));
    for (const int threads : {2, 3, 8}) {
      set_num_threads(threads);
      ASSERT_TRUE(bits_of(run(call)) == expected) << threads << " threads";
    }
  });
}

TEST_P(EveryOp, GivesTheSameBitsOnEveryTarget) {
  if (!is_available(Target::avx2)) GTEST_SKIP() << "this processor has only the scalar target";
  for_each_call([](const Call& call) {
    const auto expected = bits_of(run(call, {}, Target::scalar));
    for (const Target target : {Target::avx2, Target::avx512}) {
      if (!is_available(target)) continue;
      ASSERT_TRUE(bits_of(run(call, {}, target)) == expected) << name(target);
    }
  });
}

TEST_P(EveryOp, CanOverwriteAnyInputUnlessItHasSegments) {
  for_each_call([](const Call& call) {
    const Tensor expected = run(call);
    for (const Tensor& input : call.inputs) {
      if (expected.shape() != input.shape()) continue;
      if (GetParam().takes("reduce")) {
        ASSERT_THROW(run(call, input), std::invalid_argument);
        continue;
      }
      const auto before = bits_of(input);
      ASSERT_TRUE(bits_of(run(call, input)) == bits_of(expected));
      std::ranges::copy(before, input.data());
    }
  });
}

TEST_P(EveryOp, CanBeCalledFromSeveralThreadsAtOnce) {
  const Call call = random_call(GetParam(), DType::float32, {100, 1'000}, {.dim = {1}});
  const auto expected = bits_of(run(call));
  std::vector<std::future<std::vector<std::byte>>> results;
  for (int caller = 1; caller <= 6; ++caller) {
    results.push_back(std::async(std::launch::async, [&call, caller] {
      set_num_threads(caller);
      return bits_of(run(call));
    }));
  }
  for (auto& result : results) EXPECT_TRUE(result.get() == expected);
}

INSTANTIATE_TEST_SUITE_P(Ops, EveryOp, ::testing::ValuesIn(signatures()),
                         [](const auto& each) { return each.param.name; });

TEST(Targets, TheFastestIsTheDefaultAndEachCanBeForced) {
  const Target first = current_target();
  for (const Target target : kTargets) {
    if (!is_available(target)) continue;
    set_target(target);
    EXPECT_EQ(current_target(), target);
  }
  EXPECT_EQ(current_target(), first);
}

// A short call computes what a long one looks up.
TEST(Sizes, AFunctionOfOne16BitNumberGivesTheSameBitsInAnyCall) {
  constexpr std::int64_t kShort = 512;
  std::vector<std::uint16_t> codes(1 << 16);
  std::iota(codes.begin(), codes.end(), 0);
  for (const char* op : {"log1p", "expm1", "softplus", "logsigmoid"}) {
    for (const DType dtype : {DType::float16, DType::bfloat16}) {
      for (const double beta : {1.0, 3.0}) {
        const Tensor all = Tensor::view(&codes.back(), dtype, {std::ssize(codes)}, {-1});
        const Tensor whole = run({op, {all}, {.beta = beta}});
        for (std::int64_t first = 0; first < all.numel(); first += kShort) {
          ASSERT_TRUE(bits_of(narrow(whole, 0, first, kShort)) ==
                      bits_of(run({op, {narrow(all, 0, first, kShort)}, {.beta = beta}})))
              << op << " in " << name(dtype) << " from " << first;
        }
      }
    }
  }
}

TEST(Sizes, RowsThatShareScratchInBatchesGiveWhatTheyGiveAlone) {
  constexpr std::int64_t kRows = 300'000;
  constexpr std::int64_t kFew = 10'000;
  const Tensor gradient = testing::random_tensor({kRows, 8}, DType::float32, 1);
  const Tensor x = testing::random_tensor({kRows, 8}, DType::float32, 2);
  const Tensor whole = logcumsumexp_backward(gradient, x, 1);
  for (std::int64_t first = 0; first < kRows; first += kFew) {
    const auto few = [&](const Tensor& all) { return narrow(all, 0, first, kFew); };
    ASSERT_TRUE(bits_of(few(whole)) == bits_of(logcumsumexp_backward(few(gradient), few(x), 1)))
        << "from row " << first;
  }
}

TEST(Sizes, ElementsCanLieMoreThanTwoToThe32Apart) {
  constexpr std::int64_t kStride = (1L << 32) + 5;
  constexpr std::size_t kBytes = 4 * (kStride + 64);
  void* memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  auto* values = static_cast<float*>(memory);
  const Tensor x = Tensor::view(values, DType::float32, {2, 40}, {kStride, 1});
  softmax(x, 0, x);
  EXPECT_EQ(values[kStride + 39], 0.5F);
  logcumsumexp(x, 0, x);
  EXPECT_EQ(values[kStride + 39], static_cast<float>(0.5 + std::log(2.0)));
  munmap(memory, kBytes);
}

}  // namespace
}  // namespace lastbit
