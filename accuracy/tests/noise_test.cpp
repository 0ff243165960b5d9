// With no budget, honest float32 arithmetic must pass, in whatever order it sums, and a result that
// is a little off must not.
#include "metric/noise.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "kernels.h"

namespace lastbit::accuracy {
namespace {

using Floats = std::vector<float>;
using Adder = std::function<float(const Floats&)>;

float in_lanes(const Floats& terms, std::size_t lanes) {
  Floats sums(lanes);
  for (std::size_t i = 0; i < terms.size(); ++i) sums[i % lanes] += terms[i];
  return std::accumulate(sums.begin(), sums.end(), 0.0F);
}

float pairwise(std::span<const float> terms) {
  if (terms.size() == 1) return terms[0];
  return pairwise(terms.first(terms.size() / 2)) + pairwise(terms.subspan(terms.size() / 2));
}

const std::map<std::string, Adder> kOrders = {
    {"forwards", [](const Floats& x) { return in_lanes(x, 1); }},
    {"backwards", [](const Floats& x) { return std::accumulate(x.rbegin(), x.rend(), 0.0F); }},
    {"in 8 lanes", [](const Floats& x) { return in_lanes(x, 8); }},
    {"in 256 lanes", [](const Floats& x) { return in_lanes(x, 256); }},
    {"pairwise", [](const Floats& x) { return pairwise(x); }}};

// Most are rows whose roundings are not independent.
std::map<std::string, Floats> rows_of(std::size_t length, Random& random) {
  std::map<std::string, Floats> rows;
  const double level = random.uniform(1, 2);
  for (std::size_t i = 0; i < length; ++i) {
    const auto put = [&](const char* name, double x) { rows[name].push_back(float(x)); };
    put("normal", random.normal());
    put("wide", 10 * random.normal());
    put("equal", level);
    put("nearly equal", level + 1e-4 * random.normal());
    put("two values", random.one_in(3) ? level : 0.1);
    put("alternating", i % 2 == 0 ? level : -0.9 * level);
    put("one large first", i == 0 ? 17 : level);
    put("one large last", i + 1 == length ? 3e7 : level);
    put("ramp", level * double(i) / double(length));
  }
  return rows;
}

template <class Function>
Floats mapped(Floats values, Function function) {
  for (float& x : values) x = function(x);
  return values;
}

std::map<std::string, Floats> usual_results(const Floats& x, const Adder& add) {
  const auto count = static_cast<float>(x.size());
  const float peak = std::ranges::max(x);
  const float total = add(mapped(x, [&](float each) { return std::exp(each - peak); }));
  const float mean = add(x) / count;
  const float variance =
      add(mapped(x, [&](float each) { return (each - mean) * (each - mean); })) / (count - 1);
  return {{"sum", {add(x)}},
          {"mean", {mean}},
          {"var", {variance}},
          {"std", {std::sqrt(variance)}},
          {"logsumexp", {peak + std::log(total)}},
          {"softmax", mapped(x, [&](float each) { return std::exp(each - peak) / total; })},
          {"log_softmax", mapped(x, [&](float each) { return each - peak - std::log(total); })}};
}

std::map<std::string, Floats> running_results(const Floats& x) {
  float sum = 0;
  float log_sum = -INFINITY;
  float mean = 0;
  float squares = 0;
  float count = 0;
  for (const float each : x) {
    const float gap = each - mean;
    mean += gap / ++count;
    squares += gap * (each - mean);
  }
  const auto logaddexp = [&](float each) {
    return log_sum = std::max(log_sum, each) + std::log1p(std::exp(-std::fabs(log_sum - each)));
  };
  return {{"cumsum", mapped(x, [&](float each) { return sum += each; })},
          {"logcumsumexp", mapped(x, logaddexp)},
          {"var", {squares / (count - 1)}}};
}

// Of a long result, MPFR is asked for 16 outputs.
class Judge {
 public:
  Judge(const std::string& op, const Floats& x) : grader_(test_case(op, x)) {}

  [[nodiscard]] Summary operator()(const Floats& y) const {
    Storage output(oracle::Array{grader_.output_shape(), {y.begin(), y.end()}}, DType::float32);
    Summary summary = grader_.grade(output.tensor(), {});
    summary.judge_as_a_whole();
    return summary;
  }

 private:
  static TestCase test_case(const std::string& op, const Floats& x) {
    TestCase test = named_op(op, DType::float32, {{{std::ssize(x)}, {x.begin(), x.end()}}},
                             {{"dim", Shape{0}}});
    if (lay_out(test, test.program.nodes[0]).reduces) return test;
    for (std::size_t i = 1; i <= 16; ++i) test.sample.push_back(x.size() * i / 16 - 1);
    return test;
  }

  Grader grader_;
};

TEST(Noise, HonestSumsPassInAnyOrderAndOnEqualTerms) {
  Random random(0, "honest sums");
  std::vector<std::size_t> lengths = {17, 300, 9000};
  if (testing::takes_every_case()) lengths.insert(lengths.end(), {2000, 70'001, 300'000});
  for (const std::size_t length : lengths) {
    for (const auto& [row, x] : rows_of(length, random)) {
      std::map<std::string, Judge> judges;
      const auto expect_no_failure = [&, &row = row, &x = x](const std::string& order,
                                                             const auto& results) {
        for (const auto& [op, y] : results) {
          const Summary summary = judges.try_emplace(op, op, x).first->second(y);
          EXPECT_NE(verdict(summary), Verdict::failed)
              << op << ' ' << order << " of " << length << ", " << row << ": " << explain(summary);
        }
      };
      for (const auto& [order, add] : kOrders) expect_no_failure(order, usual_results(x, add));
      expect_no_failure("running", running_results(x));
    }
  }
}

TEST(Noise, AResultThatIsOffByOneInTenThousandFails) {
  Random random(0, "results that are off");
  for (const std::size_t length : {17, 300, 9000}) {
    const Floats x = rows_of(length, random).at("normal");
    for (const auto& results : {usual_results(x, kOrders.at("pairwise")), running_results(x)}) {
      for (const auto& [op, y] : results) {
        const Summary summary = Judge(op, x)(mapped(y, [](float each) { return each * 1.0001F; }));
        EXPECT_EQ(verdict(summary), Verdict::failed) << op << " of " << length;
      }
    }
  }
}

// Noise that was too wide anywhere would let a kernel pass unchecked, and none would fail it
// unjustly.
TEST(Noise, OurKernelsAreWithinItAndZerosAreNot) {
  for (const auto& [op, dtype] : kernels()) {
    const std::vector<const Family*> all = families(op, dtype);
    const auto is_plain = [](const Family* family) { return family->name == "tails"; };
    const auto family = std::ranges::find_if(all, is_plain);
    ASSERT_NE(family, all.end()) << op;
    const Summary summary =
        grade_all({op, dtype, (*family)->name, 0, 5, 6}, {subjects(op)[0]}, {})[0];
    EXPECT_EQ(verdict(summary), Verdict::passed) << op << ' ' << name(dtype);
    EXPECT_LE(summary.max_over_noise, 2) << op << ' ' << name(dtype);
    EXPECT_GE(summary.told_from_zero, summary.nonzero * 3 / 4) << op << ' ' << name(dtype);
  }
}

}  // namespace
}  // namespace lastbit::accuracy
