// The usual formula of logcumsumexp, which is one logaddexp after another. Its derivatives are such
// scans too, over the logarithms of the gradients.
#include <numbers>

#include "noise/formula.h"

namespace lastbit::oracle::usual::logcumsumexp {
namespace {

/// The real part of the logarithm of the sum so far. Its variance holds for the phase too.
template <class Real>
class LogScan {
 public:
  LogScan(const Steps<Real>& steps, bool is_complex) : steps_(steps), is_complex_(is_complex) {}

  Noisy<Real> add(const Noisy<Real>& x, Real phase = 0) {
    last_.overflows = last_.overflows || x.overflows;
    if (!std::isfinite(x.value) || !std::isfinite(phase)) return last_;
    if (x.value > peak_) sum_ *= std::exp(peak_ - x.value);
    peak_ = std::max(peak_, x.value);
    const Real term = std::exp(x.value - peak_);
    const Real before = modulus();
    sum_ += phase == 0 ? std::complex(term) : std::polar(term, phase);
    const Real after = std::max(modulus(), std::numeric_limits<Real>::epsilon());
    const Real value = peak_ + std::log(after);
    step(value, before / after, term / after);
    inherited_ = inherited_ * (before / after) + std::sqrt(x.variance) * (term / after);

    const Real variance =
        variance_ + squared(drift_ / 2) + squared(inherited_) + steps_.rounding(1);
    const bool may_vanish = is_complex_ && after < 1 && variance > Real(1) / 16;
    return last_ = steps_.rounded(value, variance, last_.overflows || may_vanish);
  }

 private:
  [[nodiscard]] Real modulus() const { return is_complex_ ? std::abs(sum_) : sum_.real(); }

  // `kept` and `share` are the earlier sum and the term over the new sum. They are the slopes of
  // the result, and a step cannot be further off than its term is worth.
  void step(Real value, Real kept, Real share) {
    const Real operands = (is_complex_ ? std::numbers::pi_v<Real> : 1) * (kept + share);
    const Real own = steps_.rounding(value) + steps_.rounding(operands);
    variance_ = variance_ * squared(kept) + (share < 0.5 ? std::min(own, squared(share)) : own);

    // The drift, as in sums.h. Terms that are lost whole do not dilute the error of earlier ones.
    const Real spacing = steps_.working().spacing_at(std::max<Real>(std::fabs(value), 1));
    const Real dilution = share < spacing ? 1 : kept;
    lost_ = lost_ * dilution + (share < 0.5 ? lost_to(-std::log(kept), spacing) : 0);
    drift_ = std::max(drift_ * dilution, std::fabs(lost_));
  }

  const Steps<Real>& steps_;
  bool is_complex_;
  Real peak_ = -std::numeric_limits<Real>::infinity();
  std::complex<Real> sum_;
  Real variance_ = 0;
  Real lost_ = 0;
  Real drift_ = 0;
  /// The terms' own errors may all be one, so their deviations add, and not their variances.
  Real inherited_ = 0;
  Noisy<Real> last_{peak_};
};

template <class Real>
void forward(FormulaRow<Real>& row) {
  LogScan<Real> prefix(row.steps(), row.is_complex());
  for (std::size_t i = 0; i < row.length(); ++i) row.put(i, prefix.add({row.real(i)}, row.imag(i)));
}

// A logit that something is added to. That rounds its phase too.
template <class Real>
Noisy<Real> logit(const FormulaRow<Real>& row, std::size_t i, std::size_t input) {
  const Real phase =
      row.is_complex() ? std::fabs(row.imag(i, input)) + std::numbers::pi_v<Real> : 0;
  return {row.real(i, input), row.steps().rounding(phase)};
}

// An infinite gradient meets another infinity in the scan.
template <class Real>
Noisy<Real> log_gradient(const FormulaRow<Real>& row, std::size_t i, std::size_t input) {
  const Real size = std::abs(row.at(i, input));
  return row.steps().log({size, 0, std::isinf(size)});
}

// exp(x + the reverse scan of log |g| - y), for the positive and the negative gradients apart.
template <class Real>
void backward(FormulaRow<Real>& row) {
  const Steps<Real>& steps = row.steps();
  LogScan<Real> prefix(steps, row.is_complex());
  std::vector<Noisy<Real>> y(row.length());
  for (std::size_t i = 0; i < row.length(); ++i) {
    y[i] = prefix.add({row.real(i, 1)}, row.imag(i, 1));
  }
  LogScan<Real> suffix(steps, row.is_complex());
  // A y that was stored in 16 bits has roundings that are independent, or else all alike. This sums
  // the variances of the first kind.
  LogScan<Real> storage(steps, false);
  for (std::size_t i = row.length(); i-- > 0;) {
    const Noisy<Real> term = steps.difference(log_gradient(row, i, 0), y[i]);
    Noisy<Real> result = steps.exp(steps.sum(logit(row, i, 1), suffix.add(term)));
    if (const Real lost = steps.stored({y[i].value}).variance; lost > 0) {
      const Real apart = storage.add({2 * term.value + std::log(lost)}).value;
      result.variance += std::exp(2 * row.real(i, 1) + apart) + lost * squared(row.size(i));
      result.overflows = result.overflows || lost > 1;
    }
    row.put(i, result);
  }
}

// exp(the scan of log |g| + x, less y).
template <class Real>
void jvp(FormulaRow<Real>& row) {
  const Steps<Real>& steps = row.steps();
  LogScan<Real> prefix(steps, row.is_complex());
  LogScan<Real> moment(steps, row.is_complex());
  for (std::size_t i = 0; i < row.length(); ++i) {
    const Noisy<Real> y = prefix.add({row.real(i, 0)}, row.imag(i, 0));
    const Noisy<Real> term = steps.sum(log_gradient(row, i, 1), logit(row, i, 0));
    row.put(i, steps.exp(steps.difference(moment.add(term), y)));
  }
}

const Usual kFormulas[] = {{"logcumsumexp", [](auto& row) { forward(row); }},
                           {"logcumsumexp_backward", [](auto& row) { backward(row); }},
                           {"logcumsumexp_jvp", [](auto& row) { jvp(row); }}};

}  // namespace
}  // namespace lastbit::oracle::usual::logcumsumexp
