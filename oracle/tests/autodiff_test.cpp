// The derivative oracles against Boost.Math's automatic differentiation of the forward formulas.
#include <algorithm>
#include <boost/math/differentiation/autodiff.hpp>
#include <functional>
#include <numeric>

#include "second_opinion.h"

namespace lastbit::oracle {
namespace {

using Dual = boost::math::differentiation::autodiff_fvar<Exact, 1>;
using Duals = std::vector<Dual>;

/// Complex numbers come as all the real parts, and then all the imaginary ones.
using Forward = std::function<Duals(const Duals&)>;

Dual exp_sum(const Duals& x, std::size_t count) {
  Dual sum(0);
  for (std::size_t i = 0; i < count; ++i) sum += exp(x[i]);
  return sum;
}

Duals softmax(const Duals& x) {
  Duals y;
  for (const Dual& each : x) y.push_back(exp(each) / exp_sum(x, x.size()));
  return y;
}

Duals log_softmax(const Duals& x) {
  Duals y = softmax(x);
  for (Dual& each : y) each = log(each);
  return y;
}

Duals logcumsumexp(const Duals& x) {
  Duals y;
  for (std::size_t count = 1; count <= x.size(); ++count) y.push_back(log(exp_sum(x, count)));
  return y;
}

// The arctangent is off by whole half turns, which no derivative sees.
Duals complex_logcumsumexp(const Duals& z) {
  const std::size_t count = z.size() / 2;
  Duals y(z.size());
  Dual re(0);
  Dual im(0);
  for (std::size_t i = 0; i < count; ++i) {
    re += exp(z[i]) * cos(z[count + i]);
    im += exp(z[i]) * sin(z[count + i]);
    y[i] = log(re * re + im * im) / 2;
    y[count + i] = atan(im / re);
  }
  return y;
}

Duals logsumexp(const Duals& x) { return {logcumsumexp(x).back()}; }

Duals complex_logsumexp(const Duals& z) {
  const Duals y = complex_logcumsumexp(z);
  return {y[y.size() / 2 - 1], y.back()};
}

std::vector<Exact> pushed(const Forward& forward, const std::vector<double>& x,
                          const std::vector<double>& tangent) {
  const Dual step = boost::math::differentiation::make_fvar<Exact, 1>(0);
  Duals moved;
  for (std::size_t i = 0; i < x.size(); ++i)
    moved.push_back(step * Exact(tangent[i]) + Exact(x[i]));
  std::vector<Exact> slopes;
  for (const Dual& y : forward(moved)) slopes.push_back(y.derivative(1));
  return slopes;
}

std::vector<Exact> pulled(const Forward& forward, const std::vector<double>& x,
                          const std::vector<double>& gradient) {
  std::vector<Exact> sums;
  for (std::size_t i = 0; i < x.size(); ++i) {
    std::vector<double> unit(x.size());
    unit[i] = 1;
    const std::vector<Exact> column = pushed(forward, x, unit);
    sums.push_back(std::inner_product(column.begin(), column.end(), gradient.begin(), Exact(0)));
  }
  return sums;
}

Array array_of(const std::vector<double>& numbers, bool is_complex) {
  if (!is_complex) return real_row(numbers);
  const auto middle = numbers.begin() + std::ssize(numbers) / 2;
  return {{std::ssize(numbers) / 2}, {numbers.begin(), middle}, {middle, numbers.end()}, true};
}

class Autodiff : public SecondOpinion {
 protected:
  static void expect_all(const Problem& problem, const std::vector<Exact>& exact) {
    SCOPED_TRACE(problem.op + " " + ::testing::PrintToString(problem.attributes));
    const Solution solution = solve(problem);
    std::vector<Reference> all = solution.real;
    all.insert(all.end(), solution.imag.begin(), solution.imag.end());
    ASSERT_EQ(all.size(), exact.size());
    for (std::size_t i = 0; i < all.size(); ++i) expect_encloses(all[i], exact[i]);
  }

  void check_both_modes(const std::string& op, const Forward& forward, bool is_complex) {
    for (const std::vector<double>& x :
         {random_values(4, 1), random_values(4, 30), {0, -60, 1, 2}}) {
      const std::vector<double> tangent = random_values(x.size(), 1);
      const std::vector<Exact> slopes = pushed(forward, x, tangent);
      const std::vector<double> gradient = random_values(slopes.size(), 1);
      const Array input = array_of(x, is_complex);
      expect_all({op + "_jvp", {input, array_of(tangent, is_complex)}, GetParam(), kFirstDim},
                 slopes);
      expect_all({op + "_backward",
                  {array_of(gradient, is_complex), input},
                  GetParam(),
                  {{"dim", Sizes{0}}, {"keepdim", true}}},
                 pulled(forward, x, gradient));
    }
  }
};

TEST_P(Autodiff, RowOps) {
  check_both_modes("softmax", softmax, false);
  check_both_modes("log_softmax", log_softmax, false);
  check_both_modes("logsumexp", logsumexp, false);
  check_both_modes("logcumsumexp", logcumsumexp, false);
}

TEST_P(Autodiff, ComplexRowOps) {
  check_both_modes("logsumexp", complex_logsumexp, true);
  check_both_modes("logcumsumexp", complex_logcumsumexp, true);
}

TEST_P(Autodiff, SoftMarginLoss) {
  const std::vector<double> x = random_values(5, 20);
  const std::vector<double> t = random_values(5, 1);
  for (const std::string reduction : {"none", "sum", "mean"}) {
    const auto forward = [&](const Duals& input) {
      Duals each;
      for (std::size_t i = 0; i < t.size(); ++i)
        each.push_back(log(1 + exp(input[i] * Exact(-t[i]))));
      const Dual sum = std::accumulate(each.begin(), each.end(), Dual(0));
      return reduction == "none" ? each : Duals{reduction == "sum" ? sum : sum / 5};
    };
    const std::vector<double> g = random_values(reduction == "none" ? 5 : 1, 1);
    expect_all({"soft_margin_loss_backward",
                {real_row(g), real_row(x), real_row(t)},
                GetParam(),
                {{"reduction", reduction}}},
               pulled(forward, x, g));
  }
}

Dual reduced(const std::string& reduce, Dual total, const Duals& segment) {
  for (const Dual& x : segment) {
    total = reduce == "prod"  ? total * x
            : reduce == "max" ? std::max(total, x)
            : reduce == "min" ? std::min(total, x)
                              : total + x;
  }
  return reduce == "mean" && !segment.empty() ? total / Exact(segment.size()) : total;
}

TEST_P(Autodiff, SegmentReduce) {
  const Sizes offsets = {1, 4, 4, 8};
  const std::vector<double> x = random_values(9, 2);
  const std::vector<double> g = random_values(3, 1);
  for (const std::string reduce : {"sum", "mean", "min", "max", "prod"}) {
    const auto forward = [&](const Duals& data) {
      Duals y;
      for (std::size_t i = 0; i + 1 < offsets.size(); ++i) {
        y.push_back(reduced(reduce, Dual(0.75),
                            Duals(data.begin() + offsets[i], data.begin() + offsets[i + 1])));
      }
      return y;
    };
    Problem problem{.op = "segment_reduce_backward",
                    .inputs = {real_row(g), real_row(x)},
                    .format = GetParam(),
                    .attributes = {{"reduce", reduce}, {"initial", 0.75}},
                    .segments = {{4}, offsets, false}};
    expect_all(problem, pulled(forward, x, g));

    std::vector<Exact> values;
    for (const Dual& y : forward(Duals(x.begin(), x.end()))) values.push_back(y.derivative(0));
    problem.op = "segment_reduce";
    problem.inputs = {real_row(x)};
    expect_all(problem, values);
  }
}

INSTANTIATE_TEST_SUITE_P(Formats, Autodiff, ::testing::Values(kFloat32, kFloat64),
                         [](const auto& each) { return std::to_string(each.param.precision); });

}  // namespace
}  // namespace lastbit::oracle
