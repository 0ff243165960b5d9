#include "naive/row.h"

namespace lastbit::naive::logsumexp_variants {
namespace {

template <bool kShifted>
struct LogSumExp {
  template <class T>
  static void apply(std::span<T> x, std::span<T> y) {
    T shift = shift_of<kShifted>(x);
    if (std::isinf(real(shift))) shift = T(0);
    y[0] = shift + log(sum_of_exp(x, shift));
  }
};

const Registry<Variants> kVariants({"logsumexp",
                                    {{"unshifted", "log(sum(exp(x)))", any_rows<LogSumExp<false>>},
                                     {"shifted",
                                      "max + log(sum(exp(x - max))), in the storage type",
                                      any_rows<LogSumExp<true>>}}});

}  // namespace
}  // namespace lastbit::naive::logsumexp_variants
