// Incoming gradients and tangents.
#include <cmath>

#include "inputs/families/families.h"

namespace lastbit::accuracy {
namespace {

// All ones would hide a wrong sign, and give softmax a derivative of 0.
void mixed(Context& context, std::span<double> values) {
  Random& random = context.random;
  const int octaves = random.one_in(3) ? context.format.max_exponent / 3 : 0;
  for (double& g : values) {
    g = random.one_in(8) ? 0 : random.normal() * random.magnitude(-octaves, octaves);
  }
}

void extreme(Context& context, std::span<double> values) {
  const Format& format = context.format;
  Random& random = context.random;
  const int least = format.min_exponent - format.precision + 1;
  for (double& g : values) {
    const double anywhere = random.magnitude(least, format.max_exponent - 1);
    const double at_an_end = context.index % 3 == 0
                                 ? largest(format) * random.uniform(0.3, 1)
                                 : random.magnitude(least, format.min_exponent + 4);
    g = random.sign() * (context.index % 3 == 1 ? anywhere : at_an_end);
  }
}

void draw(Context& context, std::span<double> values) {
  Random& random = context.random;
  if (context.gradient == Gradient::extreme) return extreme(context, values);
  mixed(context, values);
  if (context.gradient == Gradient::special) {
    const std::vector<double> specials = special_values(context.format);
    const std::int64_t rarity = context.index % 2 == 0 ? 4 : 100;
    for (double& g : values) g = random.one_in(rarity) ? random.pick(specials) : g;
  } else if (context.gradient != Gradient::mixed) {
    const double common = random.sign() * random.magnitude(-4, 8);
    const double blur =
        random.one_in(3) ? 0 : random.magnitude(-std::max(context.format.precision, 4), -4);
    for (double& g : values) {
      const double sign = context.gradient == Gradient::cancelling ? random.sign() : 1;
      g = sign * common * (1 + blur * random.normal());
    }
  }
}

Family with_gradient(std::string name, std::string description, Gradient gradient) {
  return real_family(std::move(name), std::move(description),
                     [gradient](Context& context, std::span<double> row) {
                       context.gradient = gradient;
                       Random& random = context.random;
                       const double spread = random.pick({0.1, 3, underflow_depth(context.format)});
                       const bool masks = gradient == Gradient::special && random.one_in(2);
                       for (double& x : row) {
                         x = masks && random.one_in(3) ? -kInfinity : spread * random.normal();
                       }
                     });
}

}  // namespace

oracle::Array gradient_like(const Shape& shape, Context& context, bool is_complex) {
  const std::size_t count = oracle::element_count(shape);
  oracle::Array gradient{shape, std::vector<double>(count),
                         std::vector<double>(is_complex ? count : 0), is_complex};
  draw(context, gradient.real);
  if (!is_complex) return gradient;
  draw(context, gradient.imag);
  // Or else a whole gradient would hardly ever be 0.
  for (std::size_t i = 0; i < count; ++i) {
    if (gradient.real[i] == 0 && !context.random.one_in(4)) gradient.imag[i] = 0;
  }
  return gradient;
}

std::vector<Family> gradient_families() {
  return {
      with_gradient("extreme_gradients", "gradients from subnormal to the largest value",
                    Gradient::extreme),
      with_gradient("special_gradients", "some gradients infinite, NaN or at the format's ends",
                    Gradient::special),
      with_gradient("flat_gradients", "gradients that are all nearly equal", Gradient::nearly_flat),
      with_gradient("cancelling_gradients", "gradients of nearly one size and both signs",
                    Gradient::cancelling)};
}

}  // namespace lastbit::accuracy
