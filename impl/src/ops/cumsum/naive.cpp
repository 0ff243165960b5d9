#include "naive/row.h"

namespace lastbit::naive::cumsum_variants {
namespace {

struct Serial {
  template <class T>
  static void apply(std::span<T> x, std::span<T> y) {
    T sum(0);
    for (std::size_t i = 0; i < x.size(); ++i) y[i] = sum = sum + x[i];
  }
};

const Registry<Variants> kVariants(
    {"cumsum", {{"serial", "a running sum in the storage type", real_rows<Serial>}}});

}  // namespace
}  // namespace lastbit::naive::cumsum_variants
