#include "core/plan.h"

#include <gmock/gmock.h>

#include "core/batches.h"
#include "lastbit/errors.h"
#include "lastbit/ops.h"
#include "lastbit/tensors.h"

namespace lastbit {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Tensor floats(const Shape& shape) { return Tensor::empty(shape, DType::float32); }

template <class Error = std::invalid_argument>
auto refuses(const std::string& cause) {
  return ThrowsMessage<Error>(HasSubstr(cause));
}

TEST(Plan, ReducedDimsDisappearOrBecomeOne) {
  const auto reduced = [](const Shape& shape, const Shape& dim, bool keepdim) {
    return output_shape({"logsumexp", {floats(shape)}, {.dim = dim, .keepdim = keepdim}});
  };
  EXPECT_EQ(reduced({2, 3, 4}, {0, -1}, false), (Shape{3}));
  EXPECT_EQ(reduced({2, 3, 4}, {0, -1}, true), (Shape{1, 3, 1}));
  EXPECT_EQ(reduced({4, 0, 0}, {1}, false), (Shape{4, 0}));
  EXPECT_EQ(reduced({}, {-1}, true), Shape{});
}

TEST(Plan, FusesLoopsThatContinueOneAnother) {
  const Plan plan = make_plan({"softmax", {floats({2, 3, 1, 4})}, {.dim = {-1}}}, {});
  EXPECT_EQ(plan.rows.loops().size(), 1U);
  EXPECT_EQ(plan.rows.count(), 6);
  EXPECT_EQ(plan.rows.offsets(5)[0], 5 * 4 * 4);
}

TEST(Plan, BatchesHoldEachRowOnceInOrder) {
  const Plan plan = make_plan({"softmax", {floats({5, 3, 7})}, {.dim = {1}}}, {});
  using Rows = std::vector<std::pair<std::byte*, std::byte*>>;
  const auto append = [](Rows& rows, const Plan& from) {
    for (std::int64_t row = 0; row < from.rows.count(); ++row) {
      const Offsets at = from.rows.offsets(row);
      rows.emplace_back(from.operands[0].data + at[0], from.operands[1].data + at[1]);
    }
  };
  Rows expected;
  append(expected, plan);
  for (std::int64_t most = 1; most <= 36; ++most) {
    Rows seen;
    for_each_batch(plan, most, [&](const Plan& batch) {
      EXPECT_LE(batch.rows.count(), most);
      append(seen, batch);
    });
    EXPECT_EQ(seen, expected) << most << " rows at a time";
  }
}

TEST(Plan, RefusesBadDims) {
  const Tensor x = floats({2, 3});
  EXPECT_THAT([&] { softmax(x, 2); }, refuses<std::out_of_range>("dim 2 is out of range"));
  EXPECT_THAT([&] { softmax(x, -3); }, refuses<std::out_of_range>("use -2 to 1"));
  EXPECT_THAT([&] { softmax(floats({}), 1); }, refuses<std::out_of_range>("use -1 to 0"));
  EXPECT_THAT([&] { softmax(floats({0}), 1); }, refuses<std::out_of_range>("dim 1"));
  EXPECT_THAT([&] { logsumexp(x, {1, -1}); }, refuses("names dim 1 twice"));
  EXPECT_THAT([&] { logsumexp(x, {}); }, refuses("at least one dim"));
}

TEST(Plan, BroadcastsTheTargetButNeverTheInput) {
  EXPECT_EQ(output_shape({"soft_margin_loss",
                          {floats({2, 0, 3}), floats({1, 3})},
                          {.reduction = Reduction::none}}),
            (Shape{2, 0, 3}));
  EXPECT_THAT(
      [] {
        soft_margin_loss(floats({3}), floats({1, 3}));
      },
      refuses("target of shape (1, 3) does not broadcast to input of shape (3,)"));
  EXPECT_THAT([] { soft_margin_loss(floats({1}), floats({3})); }, refuses("does not broadcast"));
}

TEST(Plan, RefusesComplexInputForRealOps) {
  const Tensor z = Tensor::empty({2}, DType::complex64);
  EXPECT_THAT([&] { softmax(z, 0); }, refuses<TypeError>("input has dtype complex64"));
  EXPECT_THAT([&] { soft_margin_loss(floats({2}), z); }, refuses<TypeError>("target has dtype"));
}

TEST(Plan, RefusesABadOutput) {
  const Tensor x = floats({4});
  EXPECT_THAT([&] { softmax(x, 0, floats({5})); }, refuses("out has shape (5,)"));
  EXPECT_THAT([&] { softmax(x, 0, Tensor::empty({4}, DType::float64)); },
              refuses<TypeError>("out has dtype float64"));

  const Tensor spare = floats({1});
  EXPECT_THAT([&] { softmax(x, 0, Tensor::view(spare.data(), x.dtype(), {4}, {0})); },
              refuses("two elements at one address"));
  EXPECT_THAT([&] { softmax(x, 0, Tensor::view(x.data() + 12, x.dtype(), {4}, {-1})); },
              refuses("out partly overlaps input"));
}

TEST(Plan, RefusesUnknownNamesAndWrongCounts) {
  EXPECT_THAT([] { signature("sofmax"); }, refuses("unknown op 'sofmax'; choose from"));
  EXPECT_THAT([] { parse_reduction("avg"); }, refuses("choose from none, sum, mean"));
  EXPECT_THAT([] { run({"softmax", {}}); }, refuses("got 0 tensors"));
  EXPECT_THAT([] { set_num_threads(0); }, refuses("from 1 to 1024"));
}

TEST(Tensor, RefusesImpossibleShapes) {
  float value = 0;
  EXPECT_THAT([] { floats({2, -1}); }, refuses("negative size"));
  EXPECT_THAT([] { floats({1L << 40, 1L << 40}); }, refuses("2^63 bytes"));
  EXPECT_THAT([] { floats({0, 1L << 40, 1L << 40}); }, refuses("2^63 bytes"));
  EXPECT_THAT([&] { Tensor::view(&value, DType::float32, {4}, {INT64_MIN}); }, refuses("span"));
  EXPECT_THAT([&] { Tensor::view(&value, DType::float32, {4}, {1, 1}); }, refuses("rank"));
  EXPECT_THAT([] { Tensor::view(nullptr, DType::float32, {4}); }, refuses("null"));
}

TEST(Tensor, AViewOfAViewHoldsTheMemoryAndNotTheView) {
  Tensor rest = arange(std::int64_t{0}, std::int64_t{100});
  const void* values = rest.owner().get();
  while (rest.numel() > 1) rest = slice(rest, 0, 1);
  EXPECT_EQ(rest.owner().get(), values);
  EXPECT_EQ(rest.owner().use_count(), 1);
  EXPECT_EQ(std::get<std::int64_t>(item(rest)), 99);
}

TEST(Tensor, StridesCountASizeOfZeroAsOne) {
  EXPECT_EQ(floats({2, 0, 3}).strides(), (Shape{3, 3, 1}));
}

}  // namespace
}  // namespace lastbit
