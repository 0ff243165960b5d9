#include "naive/row.h"

namespace lastbit::naive::softmax_derivatives_variants {
namespace {

enum class Form : std::uint8_t { softmax, log_backward, log_jvp };

// As autograd does it: from the rounded softmax, in the storage type.
template <Form kForm>
struct FromOutput {
  template <class T>
  static void apply(std::span<T> x, std::span<T> g, std::span<T> y) {
    const T shift = shift_of<true>(x);
    T total(0);
    for (std::size_t i = 0; i < x.size(); ++i) total = total + (y[i] = exp(x[i] - shift));
    T sum(0);
    for (std::size_t i = 0; i < x.size(); ++i) {
      y[i] = y[i] / total;
      sum = sum + (kForm == Form::log_backward ? g[i] : y[i] * g[i]);
    }
    for (std::size_t i = 0; i < x.size(); ++i) {
      y[i] = kForm == Form::softmax ? y[i] * (g[i] - sum)
                                    : g[i] - (kForm == Form::log_jvp ? sum : y[i] * sum);
    }
  }
};

template <Form kForm>
Registry<Variants> add(const std::string& op, const std::string& formula) {
  return Registry<Variants>({op,
                             {{"from_output", formula + ", with p = softmax(x) in the storage type",
                               real_rows<FromOutput<kForm>>}}});
}

[[maybe_unused]] const Registry<Variants> kVariants[] = {
    add<Form::softmax>("softmax_backward", "p (g - sum(p g))"),
    add<Form::softmax>("softmax_jvp", "p (v - sum(p v))"),
    add<Form::log_backward>("log_softmax_backward", "g - p sum(g)"),
    add<Form::log_jvp>("log_softmax_jvp", "v - sum(p v)")};

}  // namespace
}  // namespace lastbit::naive::softmax_derivatives_variants
