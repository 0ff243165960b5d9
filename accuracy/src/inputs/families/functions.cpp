// The families of the functions of one number.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "inputs/families/families.h"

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

template <class Draw>
Family drawn_complex(std::string name, std::string description, Draw draw) {
  const auto make = [draw](Context& context) {
    return complex_rows(context, {1, kValuesPerCase}, [&](Context&, std::span<Complex> row) {
      for (Complex& z : row) z = draw(context.format, context.random);
    });
  };
  return {std::move(name), std::move(description), 2, 160, make, false, true};
}

Complex any_parts(const Format& format, Random& random) {
  const auto part = [&] { return (random.one_in(2) ? any_binade : moderate)(format, random); };
  return {part(), part()};
}

// Where |1 + z| = 1, and the real part of the logarithm cancels.
Complex on_the_circle(const Format& format, Random& random) {
  const int least = random.one_in(2) ? -3 : (format.min_exponent - format.precision) / 2;
  const double angle = random.sign() * random.magnitude(least, 1);
  return {-2 * std::pow(std::sin(angle / 2), 2), std::sin(angle)};
}

Complex by_the_cut(const Format& format, Random& random) {
  const double x =
      random.one_in(2) ? near(random.pick({-1, -2}), format, random) : -random.magnitude(0, 30);
  return {x, random.sign() *
                 random.pick({0, random.magnitude(format.min_exponent - format.precision, 0)})};
}

Case special_parts(Context& context) {
  std::vector<double> parts = special_values(context.format);
  parts.push_back(-2);
  return complex_rows(context, {1, std::ssize(parts) * std::ssize(parts)},
                      [&](Context&, std::span<Complex> row) {
                        for (std::size_t i = 0; i < row.size(); ++i) {
                          row[i] = {parts[i / parts.size()], parts[i % parts.size()]};
                        }
                      });
}

}  // namespace

std::vector<Family> complex_function_families() {
  return {complex_edge_cases({{"tiny", {{{1e-20, 1e-20}}}},
                              {"the pole", {{{-1, 0}}}},
                              {"both sides of the cut", {{{-3, 0}, {-3, -0.0}}}},
                              {"squares overflow", {{{3e38, 3e38}}}},
                              {"infinite", {{{-kInfinity, 1}, {kNaN, kInfinity}}}}}),
          {"special_parts", "all pairs of special values", 1, 1, special_parts, false, true},
          drawn_complex("any_parts", "each part moderate, or from the whole format", any_parts),
          drawn_complex("unit_circle", "next to the circle |1 + z| = 1", on_the_circle),
          drawn_complex("branch_cut", "next to the real axis, from -1 down", by_the_cut)};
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

}  // namespace lastbit::accuracy
