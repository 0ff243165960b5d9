#include "naive/segments.h"

namespace lastbit::naive::segment_reduce_variants {
namespace {

void serial(const Plan& plan) {
  with_real_type(plan.dtype(), [&]<class T>(T) {
    for_each_segment<T>(plan, [&](std::int64_t length, auto at) {
      at(1, 0) = serial_total<T>(plan.options.reduce, plan.options.segments.initial, length,
                                 [&](std::int64_t i) { return at(0, i); });
    });
  });
}

const Registry<Variants> kVariants(
    {"segment_reduce", {{"serial", "a loop over each segment, in the storage type", serial}}});

}  // namespace
}  // namespace lastbit::naive::segment_reduce_variants
