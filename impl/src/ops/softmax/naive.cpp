#include "naive/row.h"

namespace lastbit::naive::softmax_variants {
namespace {

template <bool kShifted>
struct Softmax {
  template <class T>
  static void apply(std::span<T> x, std::span<T> y) {
    const T shift = shift_of<kShifted>(x);
    T sum(0);
    for (std::size_t i = 0; i < x.size(); ++i) {
      y[i] = exp(x[i] - shift);
      sum = sum + y[i];
    }
    for (T& value : y) value = value / sum;
  }
};

const Registry<Variants> kVariants(
    {"softmax",
     {{"unshifted", "exp(x) / sum(exp(x))", real_rows<Softmax<false>>},
      {"shifted", "exp(x - max) / sum(exp(x - max)), in the storage type",
       real_rows<Softmax<true>>}}});

}  // namespace
}  // namespace lastbit::naive::softmax_variants
