#include "noise/formula.h"

#include <map>

#include "oracle/screen.h"

namespace lastbit::oracle {
namespace usual {
namespace {

std::map<std::string, Formula>& formulas() {
  static std::map<std::string, Formula> all;
  return all;
}

// Calls finish(index, noise) for each result. size(index) is as FormulaRow::size().
template <class Real, class Size, class Finish>
void follow(const Problem& problem, const Solution& layout, Size size, Finish finish) {
  const Formula& formula = formulas().at(problem.op);
  FormulaRow<Real> row(problem, layout);
  for (std::size_t number = 0; number < layout.rows.count(); ++number) {
    const std::span<Noisy<Real>> results = row.select(number);
    const auto index = [&](std::size_t i) {
      return layout.reduces ? number : layout.rows.index(number, i);
    };
    for (std::size_t i = 0; i < results.size(); ++i) results[i].value = size(index(i));
    if constexpr (std::is_same_v<Real, double>) {
      formula.in_double(row);
    } else {
      formula.in_long_double(row);
    }
    for (std::size_t i = 0; i < results.size(); ++i) finish(index(i), results[i]);
  }
}

// A result beyond the format's range must still come out as an infinity, so neither its size nor
// its noise may grow without limit.
template <class Real>
Real clipped(Real exact, const Grid<Real>& grid) {
  return std::isnan(exact) ? 0 : std::min(std::fabs(exact), grid.largest);
}

// In float8, 16 unit roundoffs are the whole result, and zeros would pass. At a sixth of a ULP the
// limits still allow any rounding to a neighbour, and no error that is a ULP larger throughout.
template <class Real>
Real last_rounding(Real exact, const Grid<Real>& grid) {
  if (grid.is_float8) return grid.spacing_at(clipped(exact, grid)) / 6;
  return std::max(grid.roundoff * clipped(exact, grid), grid.least);
}

template <class Real>
Noise noise_of(Real exact, const Noisy<Real>& before, const Grid<Real>& grid) {
  const Real last = last_rounding(exact, grid);
  if (!(before.variance > 0)) return {static_cast<double>(last), before.overflows};
  if (std::fabs(exact) > 2 * grid.largest) {
    // Inputs of a wider format can cancel with an error that outweighs even such a result.
    return {static_cast<double>(last), before.overflows || before.variance > squared(exact / 8)};
  }
  const Real deviation = std::sqrt(before.variance + squared(last));
  return {static_cast<double>(std::min(deviation, grid.largest)), before.overflows};
}

template <class Real>
Real value_of(const Reference& reference) {
  if (reference.kind != Reference::Kind::finite) return 0;
  return std::ldexp(Real(reference.nearest) + reference.offset, reference.ulp_exponent);
}

template <class Real>
void add_noise_in(const Problem& problem, Solution& solution) {
  const Grid<Real> grid(problem.format);
  const bool is_complex = !solution.imag.empty();
  const auto size = [&](std::size_t i) {
    const Real real = value_of<Real>(solution.real[i]);
    return clipped(is_complex ? std::hypot(real, value_of<Real>(solution.imag[i])) : real, grid);
  };
  const auto finish = [&](std::size_t i, const Noisy<Real>& before) {
    const auto set = [&](Reference& part) {
      part.noise = noise_of(value_of<Real>(part), before, grid);
    };
    set(solution.real[i]);
    if (is_complex) set(solution.imag[i]);
  };
  if (has_steps(problem.op)) return follow<Real>(problem, solution, size, finish);
  // A complex function is accurate as a whole, and not in each part.
  for (std::size_t i = 0; i < solution.real.size(); ++i) {
    finish(i, {0, is_complex ? squared(grid.roundoff * size(i)) : 0});
  }
}

template <class Real>
void expect_noise_in(const Problem& rows, std::span<const Estimate<Real>> estimates,
                     std::vector<Noise>& noises) {
  const Grid<Real> grid(rows.format);
  noises.resize(estimates.size());
  if (!has_steps(rows.op)) {
    for (std::size_t i = 0; i < noises.size(); ++i) {
      noises[i] = {static_cast<double>(last_rounding(estimates[i].value, grid))};
    }
    return;
  }
  follow<Real>(
      rows, lay_out(rows), [&](std::size_t i) { return clipped(estimates[i].value, grid); },
      [&](std::size_t i, const Noisy<Real>& before) {
        noises[i] = noise_of(estimates[i].value, before, grid);
      });
}

}  // namespace

Usual::Usual(std::string op, Formula formula) { formulas().emplace(std::move(op), formula); }

void add_noise(const Problem& problem, Solution& solution) {
  const bool is_wide = problem.format.precision > kFloat32.precision;
  (is_wide ? add_noise_in<long double> : add_noise_in<double>)(problem, solution);
}

}  // namespace usual

bool has_steps(const std::string& op) { return usual::formulas().contains(op); }

void expect_noise(const Problem& rows, std::span<const Estimate<double>> estimates,
                  std::vector<Noise>& noises) {
  usual::expect_noise_in(rows, estimates, noises);
}

void expect_noise(const Problem& rows, std::span<const Estimate<long double>> estimates,
                  std::vector<Noise>& noises) {
  usual::expect_noise_in(rows, estimates, noises);
}

}  // namespace lastbit::oracle
