// The screen must change no finding: on every family, it is compared with MPFR alone.
#include "screening/screening.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <ranges>

#include "inputs/suite.h"
#include "kernels.h"
#include "screening/sweep.h"

namespace lastbit::accuracy {
namespace {

// Mostly right, and otherwise wrong in each way that the metric tells apart.
double spoiled(double right, const Format& format, Random& random) {
  if (!random.one_in(4)) return right;
  const double step = std::isfinite(right) ? ulp(right, format) * random.sign() : 0;
  return round_to(random.pick({right + step, right + step / 2, right + 2 * step, right + 40 * step,
                               2 * right, -right, 0, -0.0, INFINITY, NAN, largest(format)}),
                  format);
}

// The case's first rows, with outputs for them.
std::optional<RowBlock> block_of(const TestCase& test, Random& random) {
  const Shape shape = domain_of(test);
  const Node& node = test.program.nodes[0];
  const oracle::Solution layout = lay_out(test, node);
  const oracle::Rows& rows = layout.rows;
  if (rows.count() == 0 || rows.length() == 0 || rows.length() > 5000) return {};
  const std::size_t count =
      std::min(rows.count(), (is_function(node.op) ? 300 : 1500) / rows.length() + 1);
  RowBlock block = RowBlock::of(node.op, test.inputs[0].dtype, node.attributes);
  block.resize(std::int64_t(count), std::int64_t(rows.length()), layout.reduces);
  for (std::size_t input = 0; input < test.inputs.size(); ++input) {
    const oracle::Array values = oracle::broadcast(test.inputs[input].values, shape);
    for (std::size_t i = 0; i < count * rows.length(); ++i) {
      block.problem.inputs[input].real[i] =
          values.real[rows.index(i / rows.length(), i % rows.length())];
    }
  }
  const Format& format = block.problem.format;
  const oracle::Solution exact = oracle::solve(block.problem);
  for (std::size_t i = 0; i < block.got.size(); ++i) {
    block.got[i] = spoiled(correctly_rounded(exact.real[i], format), format, random);
  }
  return block;
}

void expect_same_findings(const Summary& screened, const Summary& exact) {
  EXPECT_EQ(screened.faults, exact.faults);
  EXPECT_EQ(screened.conventions, exact.conventions);
  EXPECT_EQ(screened.outputs, exact.outputs);
  EXPECT_EQ(screened.measured, exact.measured);
  EXPECT_EQ(screened.correctly_rounded, exact.correctly_rounded);
  EXPECT_EQ(screened.nonzero, exact.nonzero);
  EXPECT_EQ(screened.told_from_zero, exact.told_from_zero);
  EXPECT_EQ(screened.noisy, exact.noisy);
  EXPECT_EQ(screened.max_distance, exact.max_distance);
  for (const auto figure :
       {&Summary::max_ulp, &Summary::ulp_sum, &Summary::needed_sum, &Summary::ulps_needed,
        &Summary::max_budget_share, &Summary::max_relative, &Summary::max_over_noise,
        &Summary::noise_squares}) {
    EXPECT_NEAR(screened.*figure, exact.*figure, 1e-4 * (1 + exact.*figure));
  }
  const auto binned = screened.needed_histogram | std::views::values;
  EXPECT_EQ(std::accumulate(binned.begin(), binned.end(), std::int64_t{0}), exact.measured);
  for (const auto& [fault, count] : exact.faults) {
    EXPECT_EQ(screened.witnesses.at(fault).inputs, exact.witnesses.at(fault).inputs) << fault;
  }
}

class Screen : public ::testing::TestWithParam<std::string> {};

TEST_P(Screen, ChangesNoFinding) {
  const std::string& op = GetParam();
  Random random(1, op);
  std::int64_t outputs = 0;
  std::int64_t by_screen = 0;
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32}) {
    for (const Family* family : families(op, dtype)) {
      if (family->name.starts_with("long")) continue;
      const std::int64_t index = random.below(case_count(op, *family, Profile::quick));
      SCOPED_TRACE(text(name(dtype), ' ', family->name, ' ', index));
      const TestCase test = make_test_case(op, dtype, family->name, 1, index);
      const std::optional<RowBlock> block = block_of(test, random);
      if (!block) continue;
      const Attributes& attributes = block->problem.attributes;
      const Grader grader(named_op(op, dtype, block->problem.inputs, attributes));
      Storage output(oracle::Array{grader.output_shape(), block->got}, dtype);
      for (const auto& budget : {std::optional<Budget>(),
                                 {ulp_budget(2.1, dtype)},
                                 {contract_budget(op, dtype)},
                                 {noise_budget(2.1)}}) {
        Screening screening(op, dtype, attributes, budget, 0);
        screening.add(*block);
        const Summary screened = screening.finish();
        expect_same_findings(screened, grader.grade(output.tensor(), budget));
        outputs += screened.outputs;
        by_screen += screened.screened;
      }
    }
  }
  EXPECT_GT(by_screen, outputs * 7 / 10);
}

std::vector<std::string> screened_ops() {
  std::vector<std::string> ops = oracle::ops();
  std::erase_if(ops, [](const std::string& op) { return !oracle::has_screen(op); });
  return ops;
}

INSTANTIATE_TEST_SUITE_P(Ops, Screen, ::testing::ValuesIn(screened_ops()),
                         [](const auto& each) { return each.param; });

TEST(Audit, NoticesAScreenThatIsOffAndThenDecidesNothing) {
  RowBlock block = RowBlock::of("exp", DType::float32, kUnreduced);
  block.resize(1, 1, false);
  block.problem.inputs[0].real = {1};
  block.got = {0x1.5bf0a8p+1};
  for (const double factor : {1.0, 1 + 0x1p-44}) {
    Screening screening("exp", DType::float32, kUnreduced, {}, 0);
    const std::vector<oracle::Estimate<double>> estimates = {{std::exp(1.0) * factor, 0x1p-48}};
    for (int repeat = 0; repeat < 10'000; ++repeat) screening.add(block, estimates);
    EXPECT_EQ(screening.finish().faults.contains("undecided"), factor != 1);
  }
}

TEST(Sweep, AgreesWithMpfrOnEveryFloat16) {
  const SubjectUnderTest naive = held_to(subjects("soft_margin_loss").back(),
                                         contract_budget("soft_margin_loss", DType::float16));
  const Summary swept = sweep("soft_margin_loss", DType::float16, 1, 2, naive);
  const TestCase test = sweep_case("soft_margin_loss", DType::float16, 1);
  EXPECT_EQ(test.inputs[1].values.real, std::vector(kSweepBlock, -1.0));
  const Summary exact = PreparedCall(test).run(naive);
  expect_same_findings(swept, exact);
  EXPECT_EQ(swept.histogram.rbegin()->first, exact.histogram.rbegin()->first);
  EXPECT_EQ(swept.quantile_ulp(0.99), exact.quantile_ulp(0.99));
  EXPECT_EQ(swept.quantile_needed(0.99), exact.quantile_needed(0.99));
  EXPECT_EQ(swept.witnesses.at("worst").index, exact.witnesses.at("worst").index);
}

}  // namespace
}  // namespace lastbit::accuracy
