// The functions of one real number, which all have the same families.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "families/families.h"

namespace lastbit::accuracy {
namespace {

constexpr std::int64_t kValuesPerCase = 2'000;

template <class Draw>
Family drawn(std::string name, std::string description, Draw draw) {
  return {std::move(name), std::move(description), 4, 160, [draw](Context& context) {
            oracle::Array values{{kValuesPerCase}, std::vector<double>(kValuesPerCase)};
            for (double& x : values.real) x = draw(context.format, context.random);
            return Case{{std::move(values)}};
          }};
}

// From on the point itself to about its own size away, uniformly in the logarithm.
double near(double centre, const Format& format, Random& random) {
  return centre * (1 + random.sign() * random.magnitude(-format.precision - 2, -1));
}

double any_binade(const Format& format, Random& random) {
  return random.sign() *
         random.magnitude(format.min_exponent - format.precision, format.max_exponent - 1);
}

double moderate(const Format& format, Random& random) {
  return random.sign() * random.magnitude(-format.precision / 2, 10);
}

double within_one(const Format& /*format*/, Random& random) { return random.uniform(-1, 1); }

double within_forty(const Format& /*format*/, Random& random) {
  return random.uniform(-1, 1) * random.pick({4, 16, 40});
}

double near_integer(const Format& format, Random& random) {
  const double half_steps = std::floor(random.magnitude(0, 6));
  return near(random.sign() * random.pick({1, 2, half_steps / 2}), format, random);
}

double near_multiple_of_half_pi(const Format& format, Random& random) {
  const double count =
      std::floor(random.magnitude(0, std::min(format.precision, format.max_exponent - 2)));
  const double centre = random.sign() * count * (std::numbers::pi / 2);
  return random.one_in(2) ? centre : near(centre, format, random);
}

// Where e^x, 2^x, sinh x or x^2 leaves the format, or turns subnormal.
double near_threshold(const Format& format, Random& random) {
  const double edge = random.pick({largest(format), least_normal(format), least_subnormal(format)});
  const double centre =
      random.pick({std::log(edge), std::log(edge) + std::numbers::ln2, std::log2(edge),
                   std::sqrt(edge), std::sqrt(std::fabs(std::log(edge))), edge});
  return std::clamp(near(random.sign() * centre, format, random), -largest(format),
                    largest(format));
}

// Among ordinary values, so that each passes through vector code and through a tail.
Case scattered_special(Context& context) {
  std::vector<double> specials = special_values(context.format);
  specials.insert(specials.end(), {-least_normal(context.format), 0.5, -0.5, 2, -2});
  oracle::Array values{{67}, std::vector<double>(67, 0.75)};
  values.real[context.random.below(32)] = values.real.back() =
      specials[context.index % specials.size()];
  return {{std::move(values)}};
}

std::vector<Family> function_families() {
  const std::int64_t specials = std::ssize(special_values(oracle::kFloat32)) + 5;
  return joined(
      {{real_edge_cases({{"zeros", {{0.0, -0.0}}},
                         {"ones", {{1, -1}}},
                         {"small", {{1e-3, -1e-3}}},
                         {"large", {{1000, -1000}}},
                         {"+inf", {{kInfinity}}},
                         {"-inf", {{-kInfinity}}},
                         {"NaN", {{kNaN}}}}),
        {"special_values", "each special value among ordinary ones", specials, specials,
         scattered_special},
        magnitude_families()[0],
        drawn("any_binade", "exponents drawn from the whole format", any_binade),
        drawn("moderate", "magnitudes from the square root of epsilon to 2048", moderate),
        drawn("within_one", "uniform on [-1, 1]", within_one),
        drawn("within_forty", "uniform on [-4, 4], [-16, 16] or [-40, 40]", within_forty),
        drawn("near_integers", "at every distance from whole and half numbers", near_integer),
        drawn("near_axes", "at every distance from multiples of pi/2", near_multiple_of_half_pi),
        drawn("near_thresholds", "where exponentials and squares overflow or underflow",
              near_threshold)},
       layout_families()});
}

Geometry pointwise(const Call& call) {
  return {.in_row = std::vector<bool>(call.inputs.front().rank())};
}

Registry<Suite> function(const std::string& op, std::string description) {
  return Registry<Suite>({.name = op,
                          .description = std::move(description),
                          .families = function_families(),
                          .axis = Axis{"input", [](const auto& inputs) { return inputs[0]; }},
                          .complete = [](Context&, Case& made) { made.options = {}; },
                          .form = Form{{op, {"input"}, {}}, pointwise}});
}

[[maybe_unused]] const std::array kSuites = {
    function("exp", "e^x"),
    function("exp2", "2^x"),
    function("expm1", "e^x - 1"),
    function("log", "the natural logarithm"),
    function("log2", "the logarithm to base 2"),
    function("log10", "the logarithm to base 10"),
    function("log1p", "log(1 + x)"),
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
}  // namespace lastbit::accuracy
