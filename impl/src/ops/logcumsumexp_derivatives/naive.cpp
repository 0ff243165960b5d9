#include "naive/row.h"

namespace lastbit::naive::logcumsumexp_derivatives_variants {
namespace {

struct Backward {
  template <class T>
  static void apply(std::span<T> x, std::span<T> g, std::span<T> y) {
    const T shift = shift_of<true>(x);
    T total(0);
    for (std::size_t i = 0; i < x.size(); ++i) y[i] = total = total + exp(x[i] - shift);
    T sum(0);
    for (std::size_t i = x.size(); i-- > 0;) {
      sum = sum + g[i] / conjugate(y[i]);
      y[i] = conjugate(exp(x[i] - shift)) * sum;
    }
  }
};

struct Jvp {
  template <class T>
  static void apply(std::span<T> x, std::span<T> v, std::span<T> y) {
    const T shift = shift_of<true>(x);
    T total(0);
    T moment(0);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const T weight = exp(x[i] - shift);
      total = total + weight;
      moment = moment + weight * v[i];
      y[i] = moment / total;
    }
  }
};

const Registry<Variants> kBackward(
    {"logcumsumexp_backward",
     {{"shifted", "e times the reverse cumsum of g / cumsum(e), with e = exp(x - max)",
       any_rows<Backward>}}});
const Registry<Variants> kJvp({"logcumsumexp_jvp",
                               {{"shifted", "cumsum(e v) / cumsum(e), with e = exp(x - max)",
                                 any_rows<Jvp>}}});

}  // namespace
}  // namespace lastbit::naive::logcumsumexp_derivatives_variants
