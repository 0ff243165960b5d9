#include "naive/row.h"

namespace lastbit::naive::reductions_variants {
namespace {

template <Reduce kReduce>
struct Serial {
  template <class T>
  static void apply(std::span<T> x, std::span<T> y) {
    y[0] = serial_total<T>(kReduce, {}, std::ssize(x), [&](std::int64_t i) { return x[i]; });
  }
};

template <Reduce kReduce>
Registry<Variants> add(const std::string& op, const std::string& description) {
  return Registry<Variants>({op, {{"serial", description, real_rows<Serial<kReduce>>}}});
}

[[maybe_unused]] const Registry<Variants> kVariants[] = {
    add<Reduce::sum>("sum", "a serial sum in the storage type"),
    add<Reduce::mean>("mean", "a serial sum in the storage type, over the count"),
    add<Reduce::prod>("prod", "a serial product in the storage type"),
    add<Reduce::max>("amax", "x > best ? x : best"),
    add<Reduce::min>("amin", "x < best ? x : best")};

}  // namespace
}  // namespace lastbit::naive::reductions_variants
