#include "naive/row.h"

namespace lastbit::naive::log_softmax_variants {
namespace {

template <bool kShifted>
struct LogSoftmax {
  template <class T>
  static void apply(std::span<T> x, std::span<T> y) {
    const T shift = shift_of<kShifted>(x);
    const T log_sum = log(sum_of_exp(x, shift));
    for (std::size_t i = 0; i < x.size(); ++i) y[i] = x[i] - shift - log_sum;
  }
};

const Registry<Variants> kVariants(
    {"log_softmax",
     {{"unshifted", "x - log(sum(exp(x)))", real_rows<LogSoftmax<false>>},
      {"shifted", "x - max - log(sum(exp(x - max))), in the storage type",
       real_rows<LogSoftmax<true>>}}});

}  // namespace
}  // namespace lastbit::naive::log_softmax_variants
