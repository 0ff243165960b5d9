#include "accuracy/shrink.h"

#include <algorithm>
#include <cmath>
#include <iomanip>

#include "accuracy/suite.h"
#include "core/text.h"
#include "cuts.h"

namespace lastbit::accuracy {
namespace {

// In elements that MPFR grades, which makes some seconds. A call costs some even if it is empty,
// and a new process costs many.
constexpr std::int64_t kWork = 700'000;
constexpr std::int64_t kWorkPerCall = 300;
constexpr std::int64_t kWorkPerProcess = 20'000;
// Longer inputs have their values simplified only by halves, quarters and so on.
constexpr std::size_t kMostPieces = 16;

double with_digits(double x, int digits) {
  return leading_number<double>(text(std::setprecision(digits), x).c_str()).first;
}

// Values to try in place of x, from the simplest on.
std::vector<double> simpler_than(double x, const Format& format) {
  std::vector<double> candidates;
  const auto offer = [&](double value) {
    value = round_to(value, format);
    if (std::isfinite(value) && std::ranges::count(candidates, value) == 0)
      candidates.push_back(value);
  };
  offer(0);
  offer(1);
  const double sign = x < 0 ? -1 : 1;
  for (const double size : {1.0, 2.0, 10.0, 20.0, 100.0, 1e3, 1e4, 1e8, 1e20, 1e30, 1e100}) {
    if (size <= std::fabs(x)) offer(sign * size);
  }
  for (int digits = 1; std::isfinite(x) && digits < format.precision / 4; ++digits) {
    offer(with_digits(x, digits));
  }
  const auto is_x = [&](double value) {
    return value == x && std::signbit(value) == std::signbit(x);
  };
  candidates.erase(std::ranges::find_if(candidates, is_x), candidates.end());
  return candidates;
}

class Shrinker {
 public:
  Shrinker(Scenario scenario, const Entrant& entrant, std::string key)
      : best_(std::move(scenario)), entrant_(entrant), key_(std::move(key)) {
    best_.label.clear();
  }

  Scenario run() {
    const Summary summary = Trial(best_).run(entrant_);
    if (!summary.witnesses.contains(key_)) return best_;
    is_sized_ =
        is_extreme(key_) || key_ == name(Fault::over_budget) || key_ == name(Fault::gross_error);
    least_size_ = is_extreme(key_) ? size_in(summary) * (1 - 0x1p-19) : size_in(summary) / 2;
    witness_ = witness_in(summary);

    simplify_call();
    cut_to_witness();
    do {
      changed_ = false;
      if (can_cut(best_)) cut_dims();
      simplify_call();
      simplify_values();
    } while (changed_ && work_left_ > 0);
    return best_;
  }

 private:
  [[nodiscard]] Shape shape() const { return domain_of(best_); }

  [[nodiscard]] oracle::Solution layout() const {
    return lay_out(best_.op, shape(), best_.options);
  }

  [[nodiscard]] double size_in(const Summary& summary) const {
    return key_ == "worst" ? summary.max_ulp : summary.tightness();
  }

  [[nodiscard]] const Witness& witness_in(const Summary& summary) const {
    return summary.witnesses.at(is_sized_ && !is_extreme(key_) ? "tightest" : key_);
  }

  bool accepts(const Scenario& candidate) {
    if (work_left_ <= 0 || !is_valid(candidate)) return false;
    const Summary summary = Trial(candidate).run(entrant_);
    work_left_ -= kWorkPerCall + std::int64_t(oracle::element_count(domain_of(candidate))) +
                  (summary.lost_its_process() ? kWorkPerProcess : 0);
    if (!summary.witnesses.contains(key_) || (is_sized_ && size_in(summary) < least_size_))
      return false;
    // An error in a phase and one in a real part mostly have different causes.
    if (witness_in(summary).part != witness_.part) return false;
    best_ = candidate;
    witness_ = witness_in(summary);
    changed_ = true;
    return true;
  }

  template <class Change>
  bool attempt(Change change) {
    Scenario candidate = best_;
    change(candidate);
    return accepts(candidate);
  }

  void simplify_call() {
    if (!best_.layouts.empty()) attempt([](Scenario& each) { each.layouts.clear(); });
    for (std::size_t i = 0; i < best_.layouts.size(); ++i) {
      if (best_.layouts[i] != Layout{}) attempt([&](Scenario& each) { each.layouts[i] = {}; });
      if (best_.layouts[i].offset != 0)
        attempt([&](Scenario& each) { each.layouts[i].offset = 0; });
    }
    const bool has_row_gradient = layout().gradient_shape.has_value();
    for (std::size_t i = has_row_gradient ? 1 : 0; i < best_.inputs.size(); ++i) {
      if (best_.inputs[i].shape == shape()) continue;
      attempt([&](Scenario& each) {
        each.inputs[i] = oracle::broadcast(each.inputs[i], shape());
        if (!each.layouts.empty()) each.layouts[i] = {};
      });
    }
    // These change the output's rank, which its layout depends on.
    if (!best_.layouts.empty()) return;
    if (best_.options.keepdim) attempt([](Scenario& each) { each.options.keepdim = false; });
    if (best_.options.beta != 1) attempt([](Scenario& each) { each.options.beta = 1; });
    if (best_.options.correction != 1) attempt([](Scenario& each) { each.options.correction = 1; });
    if (best_.options.segments.initial) {
      attempt([](Scenario& each) { each.options.segments.initial.reset(); });
    }
    if (arguments(best_.op).takes("reduction") && best_.options.reduction != Reduction::none) {
      attempt([](Scenario& each) { each.options.reduction = Reduction::none; });
    }
  }

  // The row of the faulty output is mostly all that matters.
  void cut_to_witness() {
    const oracle::Solution all = layout();
    if (all.gradient_shape || has_segments(best_)) {
      if (const auto row = row_at(all, witness_.index)) accepts(row_alone(best_, all, *row));
      return;
    }
    if (!can_cut(best_) || witness_.index.size() != shape().size() || all.shape != shape()) return;
    Scenario row = best_;
    const std::int64_t rank = std::ssize(shape());
    for (std::int64_t dim = 0; dim < rank; ++dim) {
      const auto is_it = [&](std::int64_t given) { return (given + rank) % rank == dim; };
      if (std::ranges::any_of(best_.options.dim, is_it)) continue;
      const std::int64_t index = witness_.index[dim];
      row = without(without(row, dim, index + 1, shape()[dim]), dim, 0, index);
    }
    accepts(row);
  }

  void cut_dims() {
    for (std::size_t dim = 0; dim < shape().size(); ++dim) {
      for (std::int64_t width = (shape()[dim] + 1) / 2; width > 0; width /= 2) {
        // Where no big piece can go, length is what matters, and trimming the end is enough.
        const bool is_long = shape()[dim] > width * std::int64_t(kMostPieces);
        for (std::int64_t end = shape()[dim]; end > 0 && work_left_ > 0; end -= width) {
          const std::int64_t first = std::max<std::int64_t>(end - width, 0);
          if (end - first < shape()[dim]) accepts(without(best_, dim, first, end));
          if (is_long) break;
        }
        if (shape()[dim] > 4096 && width * 4 < shape()[dim]) break;
      }
    }
    for (std::int64_t dim = std::ssize(shape()) - 1; dim >= 0 && best_.layouts.empty(); --dim) {
      if (shape().size() == 1 || shape()[dim] != 1) continue;
      if (const std::optional<Scenario> candidate = squeezed(best_, dim)) accepts(*candidate);
    }
  }

  void simplify_values() {
    for (std::size_t input = 0; input < best_.inputs.size(); ++input) {
      for (const auto part : {&oracle::Array::real, &oracle::Array::imag}) {
        simplify_values(
            [=](Scenario& each) -> std::vector<double>& { return each.inputs[input].*part; });
      }
    }
  }

  // All of them, then each half, and so on: a piece takes a simple version of its first value.
  template <class ValuesOf>
  void simplify_values(ValuesOf values_of) {
    const std::size_t count = values_of(best_).size();
    for (std::size_t width = count; width > 0 && count <= width * kMostPieces;
         width = width == 1 ? 0 : (width + 1) / 2) {
      for (std::size_t first = 0; first < count; first += width) {
        const auto piece = [&](Scenario& each) {
          return std::span(values_of(each)).subspan(first, std::min(width, count - first));
        };
        const double x = piece(best_)[0];
        std::vector<double> candidates = simpler_than(x, format_of(best_.dtype));
        const bool is_flat = std::ranges::count(piece(best_), x) == std::ssize(piece(best_));
        if (!is_flat && !std::isnan(x)) {
          candidates.resize(std::min<std::size_t>(candidates.size(), 2));
          if (count > kMostPieces) candidates.push_back(x);
        }
        for (const double value : candidates) {
          if (attempt([&](Scenario& each) { std::ranges::fill(piece(each), value); })) break;
        }
      }
    }
  }

  Scenario best_;
  const Entrant& entrant_;
  std::string key_;
  Witness witness_;
  bool is_sized_ = false;
  double least_size_ = 0;
  bool changed_ = false;
  std::int64_t work_left_ = kWork;
};

}  // namespace

Scenario shrink(const Scenario& scenario, const Entrant& entrant, const std::string& key) {
  return Shrinker(scenario, entrant, key).run();
}

}  // namespace lastbit::accuracy
