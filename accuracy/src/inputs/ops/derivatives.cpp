// The derivatives of the ops along dims.
#include <array>

#include "inputs/families/families.h"

namespace lastbit::accuracy::derivatives_suite {
namespace {

// It is 0 outside the sample, which keeps the oracle quick.
oracle::Array sparse_gradient(const Case& made, Context& context) {
  const oracle::Array values =
      gradient_like({std::ssize(made.sample)}, context, context.is_complex);
  const std::size_t count = made.inputs[0].real.size();
  oracle::Array gradient{made.inputs[0].shape, std::vector<double>(count),
                         std::vector<double>(context.is_complex ? count : 0), context.is_complex};
  for (std::size_t i = 0; i < made.sample.size(); ++i) {
    gradient.real[made.sample[i]] = values.real[i];
    if (context.is_complex) gradient.imag[made.sample[i]] = values.imag[i];
  }
  return gradient;
}

Registry<Suite> derivative(const std::string& forward, bool is_backward) {
  const std::string op = forward + (is_backward ? "_backward" : "_jvp");
  const auto complete = [=](Context& context, Case& made) {
    Shape shape = made.inputs[0].shape;
    if (forward == "logsumexp") {
      vary_dims(context, made);
      if (is_backward) shape = forward_shape(forward, made);
    }
    const bool is_sparse = !made.sample.empty() && shape == made.inputs[0].shape;
    made.inputs.insert(is_backward ? made.inputs.begin() : made.inputs.end(),
                       is_sparse ? sparse_gradient(made, context)
                                 : gradient_like(shape, context, context.is_complex));
  };
  std::vector<Family> all = joined({row_families(), gradient_families()});
  if (forward == "logsumexp") all = with_every_reduction(std::move(all));
  // The charts draw a function of the input alone.
  std::erase_if(all, [](const Family& family) { return family.chart.has_value(); });
  return Registry<Suite>({.name = op,
                          .description = text("the derivative of ", forward, ", in ",
                                              is_backward ? "reverse" : "forward", " mode"),
                          .families = std::move(all),
                          .axis = gap_below_peak(),
                          .complete = complete});
}

[[maybe_unused]] const std::array kSuites = {
    derivative("softmax", true),      derivative("softmax", false),
    derivative("log_softmax", true),  derivative("log_softmax", false),
    derivative("logsumexp", true),    derivative("logsumexp", false),
    derivative("logcumsumexp", true), derivative("logcumsumexp", false)};

}  // namespace
}  // namespace lastbit::accuracy::derivatives_suite
