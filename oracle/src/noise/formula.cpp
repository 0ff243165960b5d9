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

// The results come with their sizes, and leave with their variances too.
template <class Real>
void follow(const Problem& problem, const Solution& layout, std::vector<Noisy<Real>>& results) {
  const Formula& formula = formulas().at(problem.op);
  FormulaRow<Real> row(problem, layout, results);
  for (std::size_t index = 0; index < layout.rows.count(); ++index) {
    row.select(index);
    if constexpr (std::is_same_v<Real, double>) {
      formula.in_double(row);
    } else {
      formula.in_long_double(row);
    }
  }
}

// A result beyond the format's range must still come out as an infinity, so neither its size nor
// its noise may grow without limit.
template <class Real>
Real clipped(Real exact, const Grid<Real>& grid) {
  return std::isnan(exact) ? 0 : std::min(std::fabs(exact), grid.largest);
}

template <class Real>
Real last_rounding(Real exact, const Grid<Real>& grid) {
  return std::max(grid.roundoff * clipped(exact, grid), grid.least);
}

template <class Real>
Noise noise_of(Real exact, const Noisy<Real>& before, const Grid<Real>& grid) {
  const Real last = last_rounding(exact, grid);
  if (!(before.variance > 0) || std::fabs(exact) > 2 * grid.largest) {
    return {static_cast<double>(last), before.overflows};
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
  std::vector<Noisy<Real>> results(solution.real.size());
  if (has_steps(problem.op) || !solution.imag.empty()) {
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Real real = value_of<Real>(solution.real[i]);
      results[i].value = clipped(
          solution.imag.empty() ? real : std::hypot(real, value_of<Real>(solution.imag[i])), grid);
    }
  }
  if (has_steps(problem.op)) {
    follow(problem, solution, results);
  } else {
    // A complex function is accurate as a whole, and not in each part.
    for (Noisy<Real>& result : results) result.variance = squared(grid.roundoff * result.value);
  }
  for (std::vector<Reference>* part : {&solution.real, &solution.imag}) {
    for (std::size_t i = 0; i < part->size(); ++i) {
      (*part)[i].noise = noise_of(value_of<Real>((*part)[i]), results[i], grid);
    }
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
  std::vector<Noisy<Real>> results(estimates.size());
  for (std::size_t i = 0; i < noises.size(); ++i) {
    results[i].value = clipped(estimates[i].value, grid);
  }
  follow(rows, lay_out(rows), results);
  for (std::size_t i = 0; i < noises.size(); ++i) {
    noises[i] = noise_of(estimates[i].value, results[i], grid);
  }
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
