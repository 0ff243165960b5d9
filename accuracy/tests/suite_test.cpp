#include "inputs/suite.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "calls/describe.h"
#include "core/registry.h"
#include "core/text.h"
#include "naive/naive.h"
#include "screening/sweep.h"

namespace lastbit::accuracy {
namespace {

std::vector<TestCase> quick_cases(const std::string& op, DType dtype, std::string_view name) {
  const std::int64_t count = case_count(op, family_named(op, dtype, name), Profile::quick);
  std::vector<TestCase> cases;
  cases.reserve(count);
  for (std::int64_t index = 0; index < count; ++index) {
    cases.push_back(make_test_case(op, dtype, name, 0, index));
  }
  return cases;
}

Shape dim_of(const TestCase& test) {
  return attribute<Shape>(test.program.nodes[0].attributes, "dim").value();
}

std::string spelled_out(const TestCase& test) {
  std::string all = describe_call(test);
  std::vector<Layout> layouts = test.output_layouts;
  for (const auto& [name, dtype, array, layout] : test.inputs) {
    for (std::size_t i = 0; i < array.real.size(); ++i) all += hex_element(array, i);
    layouts.push_back(layout);
  }
  for (const auto& [order, steps, offset] : layouts) {
    all += text(to_string(Shape(order.begin(), order.end())), to_string(steps), offset);
  }
  return all;
}

// Stored runs name their inputs by seed and index. A new family may change a digest, and nothing
// else may.
TEST(Families, ASeedGivesTheSameCasesWithEveryCompilerAndRelease) {
  const std::tuple<std::string, DType, std::uint32_t> pinned[] = {
      {"log1p", DType::float32, 0x017db314},
      {"log1p", DType::complex64, 0x8916e0df},
      {"logaddexp", DType::float32, 0x6a05c65f},
      {"softplus", DType::float32, 0x91f3511d},
      {"soft_margin_loss_backward", DType::float32, 0x003ad751},
      {"softmax_jvp", DType::float32, 0x7249be00},
      {"logsumexp_backward", DType::complex64, 0xf4e02197},
      {"prod", DType::float32, 0x0d059534},
      {"var", DType::float32, 0xaba7cad6},
      {"segment_reduce_backward", DType::float32, 0x18db109b},
  };
  for (const auto& [op, dtype, expected] : pinned) {
    std::uint32_t digest = 0;
    for (const Family* family : families(op, dtype)) {
      const std::int64_t count = case_count(op, *family, Profile::quick);
      if (family->name == "long_rows" || family->name == "unit_dims" || family->is_costly) continue;
      for (std::int64_t index = count - 1; index >= 0 && index >= count - 2; --index) {
        for (const char letter : spelled_out(make_test_case(op, dtype, family->name, 7, index))) {
          digest = digest * 31 + letter;
        }
      }
    }
    EXPECT_EQ(digest, expected) << op << " in " << name(dtype);
  }
}

TEST(Sweep, RefusesABlockThatItDoesNotHave) {
  EXPECT_THROW(sweep_case("log1p", DType::float64, 0), std::invalid_argument);
  EXPECT_THROW(sweep_case("softmax", DType::float32, 0), std::invalid_argument);
  EXPECT_THROW(sweep_case("log1p", DType::float16, -1), std::out_of_range);
  EXPECT_THROW(sweep_case("log1p", DType::float16, sweep_blocks("log1p", DType::float16)),
               std::out_of_range);
}

TEST(Completeness, EveryKernelHasAnOracleFamiliesAndANaiveVariant) {
  // Only programs use matmul, so it alone has an oracle and no families.
  std::vector<std::string> ops = {"matmul"};
  for (const Signature& op : gradable_ops()) {
    ops.push_back(op.name);
    for (const DType dtype : kDTypes) {
      EXPECT_EQ(families(op.name, dtype).empty(), !op.accepts(dtype)) << op.name;
    }
  }
  std::ranges::sort(ops);
  EXPECT_EQ(ops, oracle::ops());
  for (const Signature& op : signatures()) {
    EXPECT_FALSE(naive::variants(op.name).empty()) << op.name;
    EXPECT_EQ(suite(op.name).name, op.name);
  }
}

TEST(Families, DependOnTheSeedAndNothingElse) {
  const auto values = [&](std::uint64_t seed, std::int64_t index) {
    return make_test_case("softmax", DType::float32, "normal_1", seed, index).inputs[0].values.real;
  };
  EXPECT_EQ(values(5, 3), values(5, 3));
  EXPECT_NE(values(5, 3), values(6, 3));
  EXPECT_NE(values(5, 3), values(5, 11));
}

TEST(Families, EveryBinadeHasEveryBinadeWithBothSigns) {
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32, DType::float64}) {
    std::set<std::pair<bool, int>> seen;
    const std::vector<TestCase> cases = quick_cases("softmax", dtype, "every_binade");
    for (const double x : cases[0].inputs[0].values.real) seen.emplace(x < 0, std::ilogb(x));
    const Format format = format_of(dtype);
    EXPECT_EQ(std::ssize(seen), 2 * (format.max_exponent - format.min_exponent + format.precision));
  }
}

TEST(Families, TailsHaveEveryLength) {
  std::set<std::int64_t> lengths;
  for (const TestCase& made : quick_cases("softmax", DType::float32, "tails")) {
    if (dim_of(made)[0] == -1) lengths.insert(made.inputs[0].values.shape[1]);
  }
  EXPECT_EQ(lengths.size(), 130U);
  EXPECT_EQ(*lengths.rbegin(), 130);
}

TEST(Families, UnitDimsHaveEveryPositionWithEverySetOfReducedDims) {
  std::set<std::tuple<Shape, std::set<std::int64_t>, bool>> seen;
  for (const TestCase& made : quick_cases("logsumexp", DType::float32, "unit_dims")) {
    const Shape& shape = made.inputs[0].values.shape;
    std::set<std::int64_t> dims;
    for (const std::int64_t dim : dim_of(made)) dims.insert((dim + 3) % 3);
    if (shape.size() == 3)
      seen.emplace(shape, dims,
                   attribute<bool>(made.program.nodes[0].attributes, "keepdim").value());
  }
  EXPECT_EQ(seen.size(), 8U * 7 * 2);
  EXPECT_TRUE(seen.contains({{1, 1, 4}, {0, 1, 2}, false}));
}

TEST(Families, ALongBatchIsGradedOnAllThatLiesBeyondTheFirstSpanOfEachRow) {
  const TestCase test = make_test_case("cumsum", DType::float32, "long_batch", 0, 0);
  const Shape& shape = test.inputs[0].values.shape;
  ASSERT_GT(shape[0], 1);
  const auto is_beyond = [&](std::size_t index) { return index % shape[1] >= 1 << 20; };
  EXPECT_EQ(std::ranges::count_if(test.sample, is_beyond), shape[0] * 70);
  EXPECT_EQ(shape[1], (1 << 20) + 70);
}

TEST(Families, ComplexSpecialsHaveAllTriples) {
  const std::vector<TestCase> cases =
      quick_cases("logcumsumexp", DType::complex64, "special_tuples");
  EXPECT_EQ(cases.back().inputs[0].values.shape, (Shape{64'000, 3}));
}

TEST(Families, OrdinaryOnesHoldOnlyFiniteValues) {
  for (const DType dtype : {DType::float16, DType::float64}) {
    for (const char* name : {"every_binade", "normal_100", "large_offset", "dominant_logit",
                             "rising", "log_probabilities", "overflow_threshold", "long_rows"}) {
      for (const TestCase& made : quick_cases("logsumexp", dtype, name)) {
        const std::vector<double>& values = made.inputs[0].values.real;
        EXPECT_TRUE(std::all_of(values.begin(), values.end(), [](double x) {
          return std::isfinite(x);
        })) << name;
      }
    }
  }
}

}  // namespace
}  // namespace lastbit::accuracy
