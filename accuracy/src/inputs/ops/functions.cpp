// The pointwise functions.
#include <array>
#include <cmath>

#include "inputs/families/families.h"

namespace lastbit::accuracy::functions_suite {
namespace {

Suite suite_of(std::string op, std::string description, void (*complete)(Context&, Case&),
               const std::vector<Family>& more = {}) {
  return {.name = std::move(op),
          .description = std::move(description),
          .families = joined({function_families(), more}),
          .axis = Axis{"input", [](const auto& inputs) { return inputs[0]; }},
          .complete = complete};
}

Registry<Suite> with_kernel(std::string op, std::string description,
                            void (*complete)(Context&, Case&) = nullptr,
                            const std::vector<Family>& more = {}) {
  return Registry<Suite>(suite_of(std::move(op), std::move(description), complete, more));
}

// One that is only graded.
Registry<Suite> function(const std::string& op, std::string description) {
  const Registry<OracleOnlyOp> added({{op, {"input"}, {}}, check_pointwise});
  return Registry<Suite>(suite_of(op, std::move(description), nullptr));
}

// The inputs are scaled with beta, so that the product stays where the family put it.
void choose_beta(Context& context, Case& made) {
  Random& random = context.random;
  if (!made.label.empty() || context.index % 2 == 0) return;
  const int octaves = random.one_in(3) ? std::max(context.format.max_exponent - 12, 1) : 3;
  const double beta = random.pick({1, 1, 1, -1}) * random.magnitude(-octaves, octaves);
  made.attributes["beta"] = beta;
  for (double& x : made.inputs[0].real) x /= beta;
}

void add_other(Context& context, Case& made) {
  Random& random = context.random;
  oracle::Array other = made.inputs[0];
  if (made.is_strided) {
    other.shape = broadcast_source(other.shape, random);
    other.real.resize(oracle::element_count(other.shape));
  }
  const double depth = underflow_depth(context.format);
  for (double& y : other.real) {
    // The second makes the result nearly 0.
    y = !made.label.empty() ? y
                            : random.pick({y, y < 0 ? std::log(-std::expm1(y)) : -y, 0,
                                           y + random.normal(), y - random.uniform(0, depth + 5),
                                           random.pick(special_values(context.format))});
  }
  const bool goes_first = made.label.empty() && random.one_in(2);
  made.inputs.insert(goes_first ? made.inputs.begin() : made.inputs.end(), std::move(other));
}

[[maybe_unused]] const std::array kSuites = {
    with_kernel("log1p", "log(1 + x), real or complex", nullptr, complex_function_families()),
    with_kernel("expm1", "e^x - 1"),
    with_kernel("softplus", "log(1 + e^(beta x)) / beta", choose_beta),
    with_kernel("logsigmoid", "-log(1 + e^-x)"),
    with_kernel("logaddexp", "log(e^input + e^other)", add_other),
    function("exp", "e^x"),
    function("exp2", "2^x"),
    function("log", "the natural logarithm"),
    function("log2", "the logarithm to base 2"),
    function("log10", "the logarithm to base 10"),
    function("sin", "the sine"),
    function("cos", "the cosine"),
    function("tan", "the tangent"),
    function("asin", "the inverse sine"),
    function("acos", "the inverse cosine"),
    function("atan", "the inverse tangent"),
    function("sinh", "the hyperbolic sine"),
    function("cosh", "the hyperbolic cosine"),
    function("tanh", "the hyperbolic tangent"),
    function("asinh", "the inverse hyperbolic sine"),
    function("erf", "the error function"),
    function("erfc", "1 - erf(x)"),
    function("lgamma", "log(abs(gamma(x)))"),
    function("sqrt", "the square root"),
    function("rsqrt", "1 / sqrt(x)"),
    function("cbrt", "the cube root"),
    function("sigmoid", "1 / (1 + e^-x)"),
    function("silu", "x sigmoid(x)"),
    function("gelu", "x (1 + erf(x / sqrt(2))) / 2"),
    function("gelu_tanh", "x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2")};

}  // namespace
}  // namespace lastbit::accuracy::functions_suite
