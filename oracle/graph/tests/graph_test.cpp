#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "builder.h"
#include "oracle/oracle.h"

namespace lastbit::oracle::graph {
namespace {

using Random = std::mt19937_64;
using Names = std::vector<std::string>;

const Names kUnary{"neg",   "square", "cast",  "share", "abs",  "floor",   "round", "exp",
                   "expm1", "log",    "log1p", "sqrt",  "root", "sin",     "cos",   "sigmoid",
                   "tanh",  "atan",   "erf",   "erfc",  "sort", "argsort", "isnan"};
const Names kBinary{"add",  "sub",   "mul",     "div",      "max",   "logaddexp",
                    "less", "equal", "perturb", "relative", "matmul"};
const Names kFolds{"sum", "prod", "max", "logaddexp", "argmax"};

std::vector<double> normal(Random& random, std::size_t count, double spread = 1, double mean = 0) {
  std::normal_distribution<double> draw(mean, spread);
  std::vector<double> values(count);
  for (double& value : values) value = static_cast<float>(draw(random));
  return values;
}

// Every step has the shape [1, 4, 4], so any can follow any.
Builder random_program(Random& random, int length) {
  const Sizes shape{1, 4, 4};
  const auto pick = [&](const auto& choices) { return choices[random() % choices.size()]; };
  Builder program;
  std::vector<std::size_t> made;
  for (int i = 0; i < 2; ++i) {
    const double spread = pick(std::vector{1.0, 1.0, 30.0, 1e-6, 1e-30, 1e9});
    std::vector<double> values =
        normal(random, 16, spread, pick(std::vector{0.0, 0.0, 1e5 * spread}));
    values[random() % 16] = pick(std::vector<double>{0, 1, -INFINITY, values[0]});
    made.push_back(program.data(values, shape));
  }
  for (int i = 0; i < length; ++i) {
    const std::size_t x = made.back();
    const std::size_t y = pick(made);
    switch (random() % 10) {
      case 0:
        made.push_back(program.along_rows(pick(kFolds), x));
        break;
      case 1:
        made.push_back(program.pointwise("scan_" + pick(kFolds), {x}));
        break;
      case 2:
        made.push_back(
            program.pointwise("select", {program.pointwise("less", {y, x}), x, pick(made)}));
        break;
      case 3:
        made.push_back(program.pointwise(random() % 2 == 0 ? "gather" : "scatter_add",
                                         {y, program.pointwise("argsort", {x})}));
        break;
      case 4:
        made.push_back(
            program.view(program.step("concat", {x, y}, {1, 4, 8}), shape, {0, -1, 8}, 5));
        break;
      case 5:
      case 6:
        made.push_back(program.pointwise(pick(kUnary), {x}));
        break;
      default:
        made.push_back(program.pointwise(pick(kBinary), {x, y}));
    }
  }
  return program;
}

double distance(const Cell& cell, const Enclosure& exact) {
  return std::fabs(cell.mid - exact.high - exact.low);
}

TEST(Balls, ContainTheResultsOfMpfrOnRandomPrograms) {
  int compared = 0;
  for (int seed = 0; seed < 4000; ++seed) {
    Random random(seed);
    const Builder program = random_program(random, 1 + seed % 8);
    const std::vector<Cell> cells = program.cells();
    const std::vector<Enclosure> exact = program.enclosures();
    ASSERT_EQ(exact.size(), cells.size());
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const bool is_known = std::isfinite(cells[i].mid + cells[i].radius + exact[i].radius);
      if (!is_known || (cells[i].flags & kOverflows) != 0) continue;
      ++compared;
      ASSERT_LE(distance(cells[i], exact[i]), cells[i].radius + exact[i].radius)
          << "seed " << seed << ", element " << i;
      ASSERT_GE(cells[i].variance, 0) << "seed " << seed;
    }
  }
  EXPECT_GT(compared, 40'000);
}

TEST(Balls, AreSmallBesideTheNoiseOfFloat32) {
  int noisy = 0;
  int wide = 0;
  for (int seed = 0; seed < 2000; ++seed) {
    Random random(seed);
    for (const Cell& cell : random_program(random, 1 + seed % 8).cells()) {
      if (cell.flags != 0 || cell.variance == 0) continue;
      ++noisy;
      wide += static_cast<int>(cell.radius > 0x1p-16 * std::sqrt(cell.variance));
    }
  }
  EXPECT_GT(noisy, 10'000);
  EXPECT_LT(wide, noisy / 100);
}

TEST(Balls, OfProductsHoldAcrossTilesAndDoNotDependOnTheThreads) {
  Random random(1);
  Builder program;
  const std::size_t a = program.data(normal(random, 2 * 520 * 300, 1, 3), {2, 520, 300});
  const std::size_t b = program.data(normal(random, 300 * 515), {300, 515});
  const std::size_t transposed =
      program.view(program.pointwise("sin", {b}), {2, 515, 300}, {0, 1, 515});
  program.step("matmul", {program.pointwise("square", {a}), transposed}, {2, 520, 515});
  const std::vector<Cell> cells = program.cells(3);
  EXPECT_TRUE(std::ranges::equal(cells, program.cells(1), [](const Cell& x, const Cell& y) {
    return x.mid == y.mid && x.radius == y.radius && x.variance == y.variance;
  }));
  constexpr std::size_t kEvery = 4001;
  const std::vector<Enclosure> exact = program.enclosures(kEvery);
  ASSERT_EQ(exact.size(), cells.size() / kEvery + 1);
  for (std::size_t i = 0; i < exact.size(); ++i) {
    const Cell& cell = cells[i * kEvery];
    EXPECT_LE(distance(cell, exact[i]), cell.radius);
    EXPECT_LT(cell.radius, 0x1p-16 * std::sqrt(cell.variance));
  }
}

// Adds the steps of an op of the oracle, along the last dim.
void add_named_op(Builder& program, const std::string& op, std::size_t x) {
  if (op == "logcumsumexp") {
    program.pointwise("scan_logaddexp", {x});
  } else if (op == "log_softmax") {
    program.pointwise("sub", {x, program.along_rows("logaddexp", x)});
  } else if (op == "softmax") {
    const std::size_t shift = program.along_rows("max", x);
    const std::size_t powers = program.pointwise("exp", {program.pointwise("sub", {x, shift})});
    program.pointwise("div", {powers, program.along_rows("sum", powers)});
  } else {
    program.pointwise(op == "cumsum" ? "scan_sum" : op, {x});
  }
}

TEST(Balls, AgreeWithTheOraclesOfNamedOps) {
  for (const std::string op :
       {"softmax", "log_softmax", "logcumsumexp", "cumsum", "sigmoid", "expm1"}) {
    Random random(2);
    const Array input{{1, 3, 50}, normal(random, 150, 6)};
    Builder program;
    add_named_op(program, op, program.data(input.real, input.shape));
    const Solution solution = solve({op, {input}, kFloat64, {{"dim", Sizes{-1}}}});
    const std::vector<Cell> cells = program.cells();
    const std::vector<Enclosure> refined = program.enclosures();
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const Reference& reference = solution.real[i];
      const auto in_units = [&](double x) { return std::ldexp(x, reference.ulp_exponent); };
      const Enclosure exact{in_units(reference.nearest), in_units(reference.offset), 0};
      EXPECT_LE(distance(cells[i], exact), cells[i].radius) << op;
      EXPECT_NEAR(refined[i].high - exact.high + refined[i].low, exact.low, in_units(kTightness))
          << op;
    }
  }
}

TEST(Noise, OfASumFollowsItsFormula) {
  Builder program;
  program.step("reduce_sum", {program.data({1, -2, 4, 13}, {4})}, {});
  const double sum = (20 + std::sqrt(4) * 16) / 2;
  EXPECT_DOUBLE_EQ(std::sqrt(program.cells()[0].variance), 0x1p-24 * std::hypot(sum, 16));
}

TEST(Noise, CoversASequentialSumOfEqualTerms) {
  const std::vector<double> terms(100'000, 0.1F);
  Builder program;
  program.step("reduce_sum", {program.data(terms, {std::ssize(terms)})}, {});
  float total = 0;
  for (const double term : terms) total += static_cast<float>(term);
  const Cell cell = program.cells()[0];
  EXPECT_LT(std::fabs(total - cell.mid), 4 * std::sqrt(cell.variance));
}

TEST(Flags, MarkCloseComparisonsAndOverflows) {
  Builder program;
  const std::size_t x = program.data({1, 1 + 0x1p-23, 2, 100}, {4});
  program.pointwise("less",
                    {program.pointwise("exp", {x}), program.data({0, std::exp(1), 8, 0}, {4})});
  std::vector<std::uint32_t> flags;
  for (const Cell& cell : program.cells()) flags.push_back(cell.flags);
  EXPECT_EQ(flags, (std::vector<std::uint32_t>{0, kOnEdge, 0, kOverflows}));
}

TEST(Graph, RefusesStepsThatDoNotFit) {
  const std::vector<double> values(6);
  const Step data{.op = "data", .shape = {2, 3}, .values = values};
  for (const Step& step : std::vector<Step>{
           {"exp", {1}, {2, 3}},
           {"exp", {0}, {3, 2}},
           {"add", {0}, {2, 3}},
           {"gamma", {0}, {2, 3}},
           {"data", {}, {7}},
           {"reduce_sum", {0}, {3}},
           {"matmul", {0, 0}, {2, 2}},
           {"concat", {0, 0}, {2, 7}},
           {.op = "view", .operands = {0}, .shape = {4}, .strides = {2}},
           {.op = "view", .operands = {0}, .shape = {2}, .strides = {-1}},
           {.op = "view", .operands = {0}, .shape = {-1}, .strides = {0}},
           {.op = "view", .operands = {0}, .shape = {1L << 40, 1L << 40}, .strides = {0, 0}},
       }) {
    EXPECT_THROW(Graph({data, step}, {1}), std::invalid_argument) << step.op;
  }
  EXPECT_THROW(Graph({data}, {1}), std::invalid_argument);
}

TEST(Limits, StopBothEvaluators) {
  Builder program;
  program.pointwise("exp", {program.data(std::vector<double>(10), {10})});
  EXPECT_THROW(evaluate(program.graph(), 1, Deadline::min()), OutOfTime);
  const std::vector<std::int64_t> elements{0, 1, 2, 3};
  EXPECT_EQ(refine(program.graph(), 0, elements, 100, 5).size(), 2);
}

}  // namespace
}  // namespace lastbit::oracle::graph
