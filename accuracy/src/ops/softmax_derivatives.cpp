#include <array>

#include "families/families.h"

namespace lastbit::accuracy {
namespace {

// All ones would hide a wrong sign, and give softmax a derivative of 0.
oracle::Array gradient_for(const oracle::Array& input, Context& context) {
  Random& random = context.random;
  const int octaves = random.one_in(3) ? context.format.max_exponent / 3 : 0;
  oracle::Array gradient = input;
  for (double& g : gradient.real) {
    g = random.one_in(8) ? 0 : random.normal() * random.magnitude(-octaves, octaves);
  }
  return gradient;
}

template <bool kIsBackward>
Registry<Suite> derivative(const std::string& forward) {
  const std::string op = forward + (kIsBackward ? "_backward" : "_jvp");
  using Names = std::vector<std::string>;
  const Names inputs = kIsBackward ? Names{"grad_output", "input"} : Names{"input", "tangent"};
  const auto complete = [](Context& context, Case& made) {
    const oracle::Array gradient = gradient_for(made.inputs[0], context);
    made.inputs.insert(kIsBackward ? made.inputs.begin() : made.inputs.end(), gradient);
  };
  const auto places = [](const std::vector<std::vector<double>>& row) {
    return gap_below_peak().places({row[kIsBackward ? 1 : 0]});
  };
  return Registry<Suite>({.name = op,
                          .description = text("the derivative of ", forward, ", in ",
                                              kIsBackward ? "reverse" : "forward", " mode"),
                          .families = row_families(),
                          .axis = Axis{gap_below_peak().label, places},
                          .complete = complete,
                          .form = Form{{op, inputs, {"dim"}}, along_dim}});
}

[[maybe_unused]] const std::array kSuites = {
    derivative<true>("softmax"), derivative<false>("softmax"), derivative<true>("log_softmax"),
    derivative<false>("log_softmax")};

}  // namespace
}  // namespace lastbit::accuracy
