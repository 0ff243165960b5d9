#include "naive/row.h"
#include "ops/variance/variant.h"

namespace lastbit::naive::variance_variants {
namespace {

template <bool kCentres>
void variance(const Plan& plan) {
  with_real_type(plan.dtype(), [&]<class T>(T) {
    for_each_row<T>(plan, [&](std::span<T> x, std::span<T> y) {
      const auto count = static_cast<double>(x.size());
      T sum(0);
      T squares(0);
      for (const T value : x) {
        sum = sum + value;
        if (!kCentres) squares = squares + value * value;
      }
      const T mean = sum / T(count);
      if (kCentres) {
        for (const T value : x) squares = squares + (value - mean) * (value - mean);
      }
      const T result = (kCentres ? squares : squares - sum * mean) /
                       T(std::max(count - plan.options.correction, 0.0));
      y[0] = plan.is(Spread::deviation) ? sqrt(result) : result;
    });
  });
}

const std::vector<Variant> kBoth = {
    {"one_pass", "from sum(x^2) - sum(x)^2 / n, in the storage type", variance<false>},
    {"two_pass", "from sum((x - mean)^2), in the storage type", variance<true>}};

const Registry<Variants> kVar({"var", kBoth});
const Registry<Variants> kStd({"std", kBoth});

}  // namespace
}  // namespace lastbit::naive::variance_variants
