// The usual formulas of softmax, log_softmax, logsumexp and their derivatives: exp(x - max), and
// its sum. A derivative starts from the forward result as it was stored. A complex number is
// carried as its modulus, with the variance of both parts.
#include <numbers>

#include "noise/formula.h"
#include "noise/sums.h"

namespace lastbit::oracle::usual::softmax {
namespace {

template <class Real>
class Exponentials {
 public:
  using Number = Noisy<Real>;

  /// `logits` says which of the row's inputs they are.
  Exponentials(const FormulaRow<Real>& row, std::size_t logits)
      : row_(row), steps_(row.steps()), logits_(logits), terms_(row.length()) {
    for (std::size_t i = 0; i < row.length(); ++i) peak_ = std::max(peak_, row.real(i, logits));
    for (std::size_t i = 0; i < row.length(); ++i) terms_[i] = steps_.exp(shifted(i));
    total_ = sum([&](std::size_t i) { return terms_[i]; }, [](std::size_t) { return Real(1); });
    // Kernels of 16-bit formats commonly keep these two in that format.
    log_total_ = steps_.stored(steps_.log(steps_.stored(total_)));
    // A complex sum may cancel to nothing.
    log_total_.overflows = row.is_complex() && total_.variance > squared(total_.value / 4);
  }

  [[nodiscard]] Number weight(std::size_t i) const { return steps_.quotient(terms_[i], total_); }
  [[nodiscard]] Number log_weight(std::size_t i) const {
    return steps_.difference(shifted(i), log_total_);
  }
  [[nodiscard]] Number log_sum() const { return steps_.sum({peak_}, log_total_); }

  /// The sum of weight(i) times the other input. What is wrong with all the weights alike, as when
  /// they are equal, passes into it whole.
  template <class Weight>
  [[nodiscard]] Number mean(Weight weight) const {
    const auto factor = [&](std::size_t i) { return row_.at(i, 1 - logits_); };
    Number result = sum(weight, factor);
    // The division by the total may as well come last.
    const auto term = [&](std::size_t i) { return terms_[i]; };
    result.overflows = result.overflows || sum(term, factor).overflows || log_total_.overflows;
    std::size_t top = 0;
    while (top < row_.length() && row_.real(top, logits_) != peak_) ++top;
    if (top == row_.length()) return result;
    const Number largest = weight(top);
    result.variance += largest.variance * squared(result.value / largest.value);
    return result;
  }

 private:
  [[nodiscard]] Number shifted(std::size_t i) const {
    return steps_.rounded(row_.real(i, logits_) - peak_);
  }

  /// Of modulus(i) times factor(i), each turned by its logit's phase.
  template <class Modulus, class Factor>
  [[nodiscard]] Number sum(Modulus modulus, Factor factor) const {
    Total<Real> real(steps_);
    Total<Real> imag(steps_);
    for (std::size_t i = 0; i < row_.length(); ++i) {
      const Number size = modulus(i);
      std::complex<Real> turned = factor(i);
      if (row_.is_complex() && size.value != 0) {
        const Real phase = row_.imag(i, logits_);
        turned *= std::complex(std::cos(phase), std::sin(phase));
        imag.add(steps_.product(size, {turned.imag()}));
      }
      real.add(turned.real() == 1 ? size : steps_.product(size, {turned.real()}));
    }
    if (!row_.is_complex()) return real.sum();
    const Number x = real.sum();
    const Number y = imag.sum();
    return {std::hypot(x.value, y.value), x.variance + y.variance, x.overflows || y.overflows};
  }

  const FormulaRow<Real>& row_;
  const Steps<Real>& steps_;
  std::size_t logits_;
  std::vector<Number> terms_;
  Real peak_ = -std::numeric_limits<Real>::infinity();
  Number total_;
  Number log_total_;
};

template <class Real>
void weights(FormulaRow<Real>& row) {
  const Exponentials<Real> all(row, 0);
  for (std::size_t i = 0; i < row.length(); ++i) row.put(i, all.weight(i));
}

template <class Real>
void log_weights(FormulaRow<Real>& row) {
  const Exponentials<Real> all(row, 0);
  for (std::size_t i = 0; i < row.length(); ++i) row.put(i, {0, all.log_weight(i).variance});
}

// p (g - sum of p g).
template <class Real>
void softmax_derivative(FormulaRow<Real>& row, std::size_t logits) {
  const Steps<Real>& steps = row.steps();
  const Exponentials<Real> all(row, logits);
  const auto p = [&](std::size_t i) { return steps.stored(all.weight(i)); };
  const Noisy<Real> mean = all.mean(p);
  for (std::size_t i = 0; i < row.length(); ++i) {
    row.put(i, steps.product(p(i), steps.difference({row.real(i, 1 - logits)}, mean)));
  }
}

// g - exp(y) (sum of g).
template <class Real>
void log_softmax_backward(FormulaRow<Real>& row) {
  const Steps<Real>& steps = row.steps();
  const Exponentials<Real> all(row, 1);
  Total<Real> gradients(steps);
  for (std::size_t i = 0; i < row.length(); ++i) gradients.add({row.real(i, 0)});
  const Noisy<Real> total = gradients.sum();
  for (std::size_t i = 0; i < row.length(); ++i) {
    const Noisy<Real> p = steps.exp(steps.stored(all.log_weight(i)));
    row.put(i, steps.difference({row.real(i, 0)}, steps.product(p, total)));
  }
}

// g - sum of exp(y) g.
template <class Real>
void log_softmax_jvp(FormulaRow<Real>& row) {
  const Steps<Real>& steps = row.steps();
  const Exponentials<Real> all(row, 0);
  const Noisy<Real> mean =
      all.mean([&](std::size_t i) { return steps.exp(steps.stored(all.log_weight(i))); });
  for (std::size_t i = 0; i < row.length(); ++i) {
    row.put(i, steps.difference({row.real(i, 1)}, mean));
  }
}

// g exp(x - y). A complex difference rounds its phase too.
template <class Real>
void logsumexp_backward(FormulaRow<Real>& row) {
  const Steps<Real>& steps = row.steps();
  const Noisy<Real> y = steps.stored(Exponentials<Real>(row, 1).log_sum());
  for (std::size_t i = 0; i < row.length(); ++i) {
    Noisy<Real> gap = steps.difference({row.real(i, 1)}, y);
    if (row.is_complex()) {
      gap.variance += steps.rounding(std::fabs(row.imag(i, 1)) + std::numbers::pi_v<Real>);
    }
    row.put(i, steps.product(steps.exp(gap), {std::abs(row.at(i, 0))}));
  }
}

// The sum of p g.
template <class Real>
void logsumexp_jvp(FormulaRow<Real>& row) {
  const Exponentials<Real> all(row, 0);
  row.put(0, all.mean([&](std::size_t i) { return row.steps().stored(all.weight(i)); }));
}

const Usual kFormulas[] = {
    {"softmax", [](auto& row) { weights(row); }},
    {"log_softmax", [](auto& row) { log_weights(row); }},
    {"logsumexp", [](auto& row) { row.put(0, Exponentials(row, 0).log_sum()); }},
    {"softmax_backward", [](auto& row) { softmax_derivative(row, 1); }},
    {"softmax_jvp", [](auto& row) { softmax_derivative(row, 0); }},
    {"log_softmax_backward", [](auto& row) { log_softmax_backward(row); }},
    {"log_softmax_jvp", [](auto& row) { log_softmax_jvp(row); }},
    {"logsumexp_backward", [](auto& row) { logsumexp_backward(row); }},
    {"logsumexp_jvp", [](auto& row) { logsumexp_jvp(row); }}};

}  // namespace
}  // namespace lastbit::oracle::usual::softmax
