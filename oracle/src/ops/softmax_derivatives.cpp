// The derivatives of softmax and log_softmax at the input. `g` is the incoming gradient or tangent.
#include <cmath>

#include "real_sum.h"

namespace lastbit::oracle::softmax_derivatives_oracle {
namespace {

class Weights {
 public:
  /// `logits` says which of the row's two inputs they are.
  Weights(const Row& row, std::size_t logits)
      : row_(row), logits_(logits), sum_(RealSum::of_row(row, &terms_, logits)) {
    while (top_ < row.length() && row.real(top_, logits) != sum_.peak()) ++top_;
  }

  [[nodiscard]] std::size_t top() const { return top_; }
  [[nodiscard]] double g(std::size_t i) const { return row_.real(i, 1 - logits_); }
  [[nodiscard]] Interval p(std::size_t i) const { return terms_[i] / (sum_.rest() + 1); }

  /// 1 - p, which must not be formed by subtraction where p is nearly 1.
  [[nodiscard]] Interval complement(std::size_t i) const {
    return i == top_ ? sum_.rest() / (sum_.rest() + 1) : Interval(1) - p(i);
  }

  /// The sum of p times a finite factor. A masked element adds exactly 0.
  template <class Factor>
  [[nodiscard]] Interval mean(Factor factor) const {
    Interval total = 0;
    for (std::size_t i = 0; i < row_.length(); ++i) {
      if (!std::isinf(row_.real(i, logits_))) total = total + p(i) * factor(i);
    }
    return total;
  }

  /// If the weights are NaN, or any g is not finite, then no result is finite. Its class is
  /// formula(p, g, sum of p g, sum of g) in floating point, where only whether p is 0 matters.
  template <class Formula>
  bool put_unbounded(Row& row, Formula formula) const {
    const auto rough_p = [&](std::size_t i) { return std::isinf(row.real(i, logits_)) ? 0 : 1; };
    double weighted = 0;
    double plain = 0;
    for (std::size_t i = 0; i < row.length(); ++i) {
      if (std::isfinite(g(i))) continue;
      weighted += rough_p(i) * g(i);
      plain += g(i);
    }
    if (sum_.is_finite() && plain == 0) return false;
    for (std::size_t i = 0; i < row.length(); ++i) {
      row.put(i, sum_.is_finite() ? non_finite(formula(rough_p(i), g(i), weighted, plain))
                                  : sum_.undefined_weight());
    }
    return true;
  }

 private:
  const Row& row_;
  std::size_t logits_;
  std::vector<Interval> terms_;
  RealSum sum_;
  std::size_t top_ = 0;
};

// p (g - sum of p g). The Jacobian is symmetric, so this is both modes.
void softmax_derivative(Row& row, std::size_t logits) {
  const Weights w(row, logits);
  const auto formula = [](double p, double g, double weighted, double) {
    return p * (g - weighted);
  };
  if (w.put_unbounded(row, formula)) return;
  const auto offset = [&](std::size_t i) { return Interval(w.g(i)) - w.g(w.top()); };
  const Interval mean = w.mean(offset);
  const Interval size = w.mean([&](std::size_t i) { return abs(offset(i)); });
  for (std::size_t i = 0; i < row.length(); ++i) {
    if (row.is_decided(i)) continue;
    const Interval p = w.p(i);
    row.put(i, row.enclose(p * (offset(i) - mean), (p * (abs(offset(i)) + size)).approximate()));
  }
}

// g - p (sum of g).
void log_softmax_backward(Row& row) {
  const Weights w(row, 1);
  const auto formula = [](double p, double g, double, double plain) { return g - p * plain; };
  if (w.put_unbounded(row, formula)) return;
  Interval total = 0;
  Interval size = 0;
  for (std::size_t i = 0; i < row.length(); ++i) {
    if (w.g(i) == 0) continue;
    total = total + w.g(i);
    size = size + std::fabs(w.g(i));
  }
  for (std::size_t i = 0; i < row.length(); ++i) {
    if (row.is_decided(i)) continue;
    const Interval p = w.p(i);
    const Interval own = w.complement(i) * w.g(i);
    const double scale = (abs(own) + p * abs(size - std::fabs(w.g(i)))).approximate();
    row.put(i, row.enclose(own - p * (total - w.g(i)), scale));
  }
}

// g - sum of p g.
void log_softmax_jvp(Row& row) {
  const Weights w(row, 0);
  const auto formula = [](double, double g, double weighted, double) { return g - weighted; };
  if (w.put_unbounded(row, formula)) return;
  const auto offset = [&](std::size_t i) { return Interval(w.g(i)) - w.g(w.top()); };
  const Interval mean = w.mean(offset);
  const Interval size = w.mean([&](std::size_t i) { return std::fabs(w.g(i)); });
  for (std::size_t i = 0; i < row.length(); ++i) {
    if (row.is_decided(i)) continue;
    row.put(i, row.enclose(offset(i) - mean, std::fabs(w.g(i)) + size.approximate()));
  }
}

const Define kDefinitions[] = {
    Define({"softmax_backward", along_dim, [](Row& row) { softmax_derivative(row, 1); }}),
    Define({"softmax_jvp", along_dim, [](Row& row) { softmax_derivative(row, 0); }}),
    Define({"log_softmax_backward", along_dim, log_softmax_backward}),
    Define({"log_softmax_jvp", along_dim, log_softmax_jvp})};

}  // namespace
}  // namespace lastbit::oracle::softmax_derivatives_oracle
