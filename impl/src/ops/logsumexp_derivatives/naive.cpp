#include "naive/row.h"

namespace lastbit::naive::logsumexp_derivatives_variants {
namespace {

template <class T>
T logsumexp(std::span<T> x) {
  const T shift = shift_of<true>(x);
  return shift + log(sum_of_exp(x, shift));
}

struct Backward {
  template <class T>
  static void apply(std::span<T> x, T g, std::span<T> y) {
    const T result = logsumexp(x);
    for (std::size_t i = 0; i < x.size(); ++i) y[i] = g * conjugate(exp(x[i] - result));
  }
};

struct Jvp {
  template <class T>
  static void apply(std::span<T> x, std::span<T> v, std::span<T> y) {
    const T result = logsumexp(x);
    T sum(0);
    for (std::size_t i = 0; i < x.size(); ++i) sum = sum + exp(x[i] - result) * v[i];
    y[0] = sum;
  }
};

const Registry<Variants> kBackward(
    {"logsumexp_backward",
     {{"from_output", "g exp(x - y), from the rounded y = logsumexp(x)", any_rows<Backward>}}});
const Registry<Variants> kJvp(
    {"logsumexp_jvp",
     {{"from_output", "sum(v exp(x - y)), from the rounded y = logsumexp(x)", any_rows<Jvp>}}});

}  // namespace
}  // namespace lastbit::naive::logsumexp_derivatives_variants
