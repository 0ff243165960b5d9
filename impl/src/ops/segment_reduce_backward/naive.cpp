#include "naive/segments.h"

namespace lastbit::naive::segment_reduce_backward_variants {
namespace {

void from_output(const Plan& plan) {
  const Reduce reduce = plan.options.reduce;
  with_real_type(plan.dtype(), [&]<class T>(T) {
    if (plan.segments->has_gaps) {
      const Plan whole = over_output(plan);
      Row<T> output(whole, 0, 1);
      std::ranges::fill(output.values(), T(0));
      output.write_back();
    }
    for_each_segment<T>(plan, [&](std::int64_t length, auto at) {
      const auto write = [&](auto slope) {
        for (std::int64_t i = 0; i < length; ++i) at(2, i) = slope(at(0, i), at(1, i));
      };
      if (reduce == Reduce::sum) return write([](T, T g) { return g; });
      if (reduce == Reduce::mean)
        return write([&](T, T g) { return g / T(static_cast<double>(length)); });
      const T y = serial_total<T>(reduce, plan.options.segments.initial, length,
                                  [&](std::int64_t i) { return at(0, i); });
      if (reduce == Reduce::prod) return write([&](T x, T g) { return g * y / x; });
      write([&](T x, T g) { return real(x) == real(y) ? g : T(0); });
    });
  });
}

const Registry<Variants> kVariants(
    {"segment_reduce_backward",
     {{"from_output", "g y / x for a product, and the whole of g for every tie", from_output}}});

}  // namespace
}  // namespace lastbit::naive::segment_reduce_backward_variants
