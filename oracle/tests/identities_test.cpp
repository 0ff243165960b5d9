#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "support.h"

namespace lastbit::oracle {
namespace {

// Multiples of 2^-10, so that adding a whole number is exact.
std::vector<double> random_row() {
  const auto element =
      rc::gen::map(rc::gen::inRange(-40'000, 40'000), [](int n) { return n / 1024.0; });
  return *rc::gen::nonEmpty(rc::gen::container<std::vector<double>>(element));
}

long double value(const Reference& reference) {
  return std::ldexp(static_cast<long double>(reference.nearest) + reference.offset,
                    reference.ulp_exponent);
}

// Within what long double adds, which is far below a float32 ULP.
bool agree(long double a, long double b, long double size) {
  return std::fabs(a - b) <= size * 0x1p-44L;
}

RC_GTEST_PROP(Identities, SoftmaxSumsToOneAndIsTheExpOfLogSoftmax, ()) {
  const Array x = real_row(random_row());
  const Solution weights = along("softmax", x);
  const Solution logs = along("log_softmax", x);
  long double sum = 0;
  for (std::size_t i = 0; i < x.real.size(); ++i) {
    sum += value(weights.real[i]);
    RC_ASSERT(agree(std::exp(value(logs.real[i])) / value(weights.real[i]), 1, 1));
  }
  RC_ASSERT(agree(sum, 1, 1));
}

RC_GTEST_PROP(Identities, SoftmaxIgnoresAShift, ()) {
  const std::vector<double> x = random_row();
  std::vector<double> shifted = x;
  for (double& element : shifted) element += 0x1p40;
  RC_ASSERT(rounded(along("softmax", real_row(x)).real) ==
            rounded(along("softmax", real_row(shifted)).real));
}

RC_GTEST_PROP(Identities, AScanEndsAtTheReductionInAnyOrder, ()) {
  std::vector<double> x = random_row();
  const double last = rounded(along("logcumsumexp", real_row(x)).real.back());
  std::sort(x.begin(), x.end());
  RC_ASSERT(last == rounded(along("logsumexp", real_row(x)).real[0]));
}

RC_GTEST_PROP(Identities, ConjugatingTheInputConjugatesTheResult, ()) {
  const std::vector<double> x = random_row();
  Array z{{std::ssize(x)}, x, {x.rbegin(), x.rend()}, true};
  const Solution before = along("logcumsumexp", z);
  for (double& phase : z.imag) phase = -phase;
  const Solution after = along("logcumsumexp", z);
  for (std::size_t i = 0; i < x.size(); ++i) {
    RC_ASSERT(rounded(after.real[i]) == rounded(before.real[i]));
    RC_ASSERT(rounded(after.imag[i]) == -rounded(before.imag[i]));
  }
}

RC_GTEST_PROP(Identities, ZeroPhasesGiveTheRealResult, ()) {
  const std::vector<double> x = random_row();
  const Solution scan =
      along("logcumsumexp", {{std::ssize(x)}, x, std::vector<double>(x.size()), true});
  RC_ASSERT(rounded(scan.real) == rounded(along("logcumsumexp", real_row(x)).real));
  RC_ASSERT(rounded(scan.imag) == std::vector<double>(x.size()));
}

RC_GTEST_PROP(Identities, OppositeTargetsDifferByTheInput, ()) {
  for (const double x : random_row()) {
    const Solution pair = losses({x, x}, {-1, 1});
    RC_ASSERT(agree(value(pair.real[0]) - value(pair.real[1]), x, 1 + std::fabs(x)));
    RC_ASSERT(rounded(pair.real[0]) == rounded(along("logsumexp", real_row({0, x})).real[0]));
  }
}

Array like(const Sizes& shape, bool is_complex) {
  const auto numbers = [&] {
    const auto element =
        rc::gen::map(rc::gen::inRange(-40'000, 40'000), [](int n) { return n / 1024.0; });
    return *rc::gen::container<std::vector<double>>(element_count(shape), element);
  };
  return {shape, numbers(), is_complex ? numbers() : std::vector<double>(), is_complex};
}

// The real inner product, and the sum of the sizes of its terms.
std::pair<long double, long double> inner(const Array& array, const Solution& solution) {
  std::pair<long double, long double> sums{0, 0};
  const auto add = [&](long double term) {
    sums = {sums.first + term, sums.second + std::fabs(term)};
  };
  for (std::size_t i = 0; i < array.real.size(); ++i) add(array.real[i] * value(solution.real[i]));
  for (std::size_t i = 0; i < array.imag.size(); ++i) add(array.imag[i] * value(solution.imag[i]));
  return sums;
}

RC_GTEST_PROP(Identities, BackwardIsTheAdjointOfForwardMode, ()) {
  const std::string op = *rc::gen::element("softmax", "log_softmax", "logsumexp", "logcumsumexp");
  const bool is_complex = op.ends_with("exp") && *rc::gen::arbitrary<bool>();
  const Sizes shape = {*rc::gen::inRange(0, 6), *rc::gen::inRange(0, 6)};
  const Sizes dim = {*rc::gen::inRange(0, 2)};
  const Array x = like(shape, is_complex);
  const Array tangent = like(shape, is_complex);
  const Solution pushed = solve({op + "_jvp", {x, tangent}, kFloat64, {{"dim", dim}}});
  const Array gradient = like(pushed.shape, is_complex);
  const auto [forward, forward_size] = inner(gradient, pushed);
  const auto [reverse, reverse_size] =
      inner(tangent, solve({op + "_backward", {gradient, x}, kFloat64, {{"dim", dim}}}));
  RC_ASSERT(agree(forward, reverse, (forward_size + reverse_size) / 4096));
}

}  // namespace
}  // namespace lastbit::oracle
