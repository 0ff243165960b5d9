// The derivatives of logsumexp and logcumsumexp at the input, real or complex. Scales are kept in
// long double, whose range holds any product of two doubles.
#include <algorithm>
#include <cmath>
#include <type_traits>

#include "fields.h"

namespace lastbit::oracle::logsumexp_derivatives_oracle {
namespace {

Reference undefined(double value, Convention why) {
  Reference reference = non_finite(value);
  reference.convention = why;
  return reference;
}

/// A number, and the sum of the magnitudes of its terms.
template <class F>
struct Terms {
  typename F::Number value = F::number(0);
  long double size = 0;

  void add(const typename F::Number& term, long double magnitude) {
    value = value + term;
    size += magnitude;
  }

  void shrink(double low, double high) {
    value = value * Reals::exp_below(low, high);
    size *= std::exp(static_cast<long double>(low) - high);
  }
};

/// The sums of exp(x - peak), and of that times a tangent, over the elements so far.
template <class F>
class Prefix {
 public:
  using Value = typename F::Value;

  /// Spares the rescaling, if the peak is known beforehand.
  void expect_peak_of(const Row& row, std::size_t input) {
    for (std::size_t i = 0; i < row.length(); ++i) peak_ = std::max(peak_, row.real(i, input));
  }

  /// Returns exp(x - peak), if the weights are defined.
  Terms<F> add(Value x, Value tangent = 0) {
    const double real = std::real(x);
    is_invalid_ = is_invalid_ || F::is_invalid(x);
    // Only whether the weight is 0 matters here.
    unbounded_ += F::unbounded(tangent) * (real == -INFINITY ? 0 : 1);
    if (real > peak_ && std::isfinite(real) && has_weights()) {
      total_.shrink(peak_, real);
      moment_.shrink(peak_, real);
    }
    peak_ = std::max(peak_, real);
    if (!has_weights() || real == -INFINITY) return {};

    Terms<F> term{F::exp_below(x, peak_), std::exp(static_cast<long double>(real) - peak_)};
    total_.add(term.value, term.size);
    if (unbounded_ == 0 && tangent != Value(0)) {
      moment_.add(term.value * F::number(tangent), term.size * F::size(tangent));
    }
    return term;
  }

  [[nodiscard]] double peak() const { return peak_; }
  [[nodiscard]] bool has_weights() const { return !is_invalid_ && std::isfinite(peak_); }
  [[nodiscard]] bool is_all_masked() const { return !is_invalid_ && peak_ == -INFINITY; }

  [[nodiscard]] Reference undefined_weight() const {
    return undefined(
        NAN, !is_invalid_ && peak_ == INFINITY ? Convention::infinite_logit : Convention::none);
  }

  /// 1 over the sum. Its size carries the sum's conditioning, which is 1 for real numbers.
  [[nodiscard]] Terms<F> reciprocal() const {
    const long double modulus = F::modulus(total_.value);
    return {F::inverse(total_.value), total_.size / modulus / modulus};
  }

  void put_jvp(Row& row, std::size_t position) const {
    if (!has_weights()) return F::put(row, position, undefined_weight());
    if (unbounded_ != 0) return F::put(row, position, undefined(unbounded_, F::kUnbounded));
    const Terms<F> factor = reciprocal();
    F::put(row, position, moment_.value * factor.value, moment_.size * factor.size,
           Convention::none);
  }

 private:
  double peak_ = -INFINITY;
  bool is_invalid_ = false;
  double unbounded_ = 0;
  Terms<F> total_;
  Terms<F> moment_;
};

struct LogSumExpJvp {
  template <class F>
  static void evaluate(Row& row) {
    if (row.length() == 0) return F::put(row, 0, row.exactly(0));
    Prefix<F> all;
    all.expect_peak_of(row, 0);
    for (std::size_t i = 0; i < row.length(); ++i) all.add(F::at(row, i, 0), F::at(row, i, 1));
    all.put_jvp(row, 0);
  }
};

struct LogCumSumExpJvp {
  template <class F>
  static void evaluate(Row& row) {
    Prefix<F> prefix;
    for (std::size_t i = 0; i < row.length(); ++i) {
      prefix.add(F::at(row, i, 0), F::at(row, i, 1));
      if (!row.is_decided(i)) prefix.put_jvp(row, i);
    }
  }
};

// The result for an element whose weights are defined, but whose gradient is infinite or NaN.
template <class F>
Reference weighted_unbounded(double real, double unbounded) {
  return undefined(real == -INFINITY ? NAN : unbounded, F::kUnbounded);
}

struct LogSumExpBackward {
  template <class F>
  static void evaluate(Row& row) {
    Prefix<F> all;
    all.expect_peak_of(row, 1);
    std::vector<Terms<F>> terms;
    terms.reserve(row.length());
    for (std::size_t i = 0; i < row.length(); ++i) terms.push_back(all.add(F::at(row, i, 1)));

    const auto g = F::at(row, 0, 0);
    if (!all.has_weights() || F::unbounded(g) != 0) {
      for (std::size_t i = 0; i < row.length(); ++i) {
        F::put(row, i,
               all.has_weights() ? weighted_unbounded<F>(row.real(i, 1), F::unbounded(g))
                                 : all.undefined_weight());
      }
      return;
    }
    const Terms<F> reciprocal = all.reciprocal();
    const auto factor = F::conj(reciprocal.value) * F::number(g);
    // A real product cancels nothing.
    const long double size = std::is_same_v<F, Reals> ? 0 : reciprocal.size * F::size(g);
    for (std::size_t i = 0; i < row.length(); ++i) {
      if (row.is_decided(i)) continue;
      F::put(row, i, F::conj(terms[i].value) * factor, terms[i].size * size, Convention::none);
    }
  }
};

// With D[i] the prefix's sum, dx[j] is conj(exp(x[j])) times the sum of g[i] / conj(D[i]) over
// i >= j. Both factors are taken relative to the peak of prefix j.
struct LogCumSumExpBackward {
  template <class F>
  struct Step {
    double peak;
    Terms<F> term;
    /// Absent where the weights are not defined, or the gradient is 0.
    std::optional<Terms<F>> reciprocal;
    bool has_weights;
    bool is_all_masked;
    Convention why_undefined;
  };

  template <class F>
  static std::vector<Step<F>> steps_of(const Row& row) {
    Prefix<F> prefix;
    std::vector<Step<F>> steps;
    steps.reserve(row.length());
    for (std::size_t i = 0; i < row.length(); ++i) {
      Terms<F> term = prefix.add(F::at(row, i, 1));
      steps.push_back({prefix.peak(), std::move(term), std::nullopt, prefix.has_weights(),
                       prefix.is_all_masked(), prefix.undefined_weight().convention});
      if (prefix.has_weights() && F::at(row, i, 0) != typename F::Value(0)) {
        steps.back().reciprocal = prefix.reciprocal();
      }
    }
    return steps;
  }

  template <class F>
  static void evaluate(Row& row) {
    const std::vector<Step<F>> steps = steps_of<F>(row);
    Terms<F> suffix;
    std::optional<Reference> undefined_weight;
    double unbounded = 0;
    Convention why = Convention::none;
    for (std::size_t i = row.length(); i-- > 0;) {
      const Step<F>& step = steps[i];
      const auto g = F::at(row, i, 0);
      const bool is_skipped = g == decltype(g)(0);
      if (!step.has_weights) {
        if (!is_skipped && !undefined_weight) undefined_weight = undefined(NAN, step.why_undefined);
        if (is_skipped && !step.is_all_masked) why = Convention::zero_gradient;
      } else {
        const bool has_later = i + 1 < steps.size() && steps[i + 1].has_weights;
        if (has_later && steps[i + 1].peak > step.peak) suffix.shrink(step.peak, steps[i + 1].peak);
        unbounded += F::unbounded(g);
        if (step.reciprocal && unbounded == 0) {
          suffix.add(F::conj(step.reciprocal->value) * F::number(g),
                     step.reciprocal->size * F::size(g));
        }
      }

      if (undefined_weight) {
        F::put(row, i, *undefined_weight);
      } else if (unbounded != 0) {
        F::put(row, i, weighted_unbounded<F>(row.real(i, 1), unbounded));
      } else if (!row.is_decided(i)) {
        F::put(row, i, F::conj(step.term.value) * suffix.value, step.term.size * suffix.size, why);
      }
    }
  }
};

template <class Op>
void evaluate(Row& row) {
  if (row.is_complex()) return Op::template evaluate<Complexes>(row);
  Op::template evaluate<Reals>(row);
}

const Define kDefinitions[] = {
    Define({"logsumexp_backward", reduce_dims_backward, evaluate<LogSumExpBackward>}),
    Define({"logsumexp_jvp", reduce_dims, evaluate<LogSumExpJvp>}),
    Define({"logcumsumexp_backward", along_dim, evaluate<LogCumSumExpBackward>}),
    Define({"logcumsumexp_jvp", along_dim, evaluate<LogCumSumExpJvp>})};

}  // namespace
}  // namespace lastbit::oracle::logsumexp_derivatives_oracle
