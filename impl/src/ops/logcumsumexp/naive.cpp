#include "naive/row.h"

namespace lastbit::naive::logcumsumexp_variants {
namespace {

struct Pairwise {
  template <class T>
  static T logaddexp(T a, T b) {
    if (real(a) < real(b)) std::swap(a, b);
    if (std::isinf(real(a)) && real(a) == real(b)) return a;
    return a + log1p(exp(b - a));
  }

  template <class T>
  static void apply(std::span<T> x, std::span<T> y) {
    y[0] = x[0];
    for (std::size_t i = 1; i < x.size(); ++i) y[i] = logaddexp(y[i - 1], x[i]);
  }
};

const Registry<Variants> kVariants(
    {"logcumsumexp",
     {{"pairwise", "y[i] = logaddexp(y[i-1], x[i]), in the storage type", any_rows<Pairwise>}}});

}  // namespace
}  // namespace lastbit::naive::logcumsumexp_variants
