#include "shrinking/shrink.h"

#include <algorithm>
#include <cmath>
#include <iomanip>

#include "core/text.h"
#include "shrinking/cuts.h"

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

// Of its largest input, or of the domain that a named op's inputs broadcast to.
std::int64_t size_of(const TestCase& test) {
  std::size_t size = test.program.is_named_op() ? oracle::element_count(domain_of(test)) : 0;
  for (const Input& input : test.inputs) size = std::max(size, input.values.real.size());
  return static_cast<std::int64_t>(size);
}

// Those of the inputs, and then of the outputs.
std::vector<Layout*> layouts_of(TestCase& test) {
  std::vector<Layout*> all;
  all.reserve(test.inputs.size() + test.output_layouts.size());
  for (Input& input : test.inputs) all.push_back(&input.layout);
  for (Layout& layout : test.output_layouts) all.push_back(&layout);
  return all;
}

bool is_dense(TestCase& test) {
  return std::ranges::all_of(layouts_of(test), [](Layout* each) { return *each == Layout{}; });
}

class Shrinker {
 public:
  Shrinker(TestCase test, const SubjectUnderTest& subject, std::string key)
      : best_(std::move(test)), subject_(subject), key_(std::move(key)) {
    best_.label.clear();
  }

  TestCase run() {
    const Summary summary = PreparedCall(best_).run(subject_);
    if (!summary.witnesses.contains(key_)) return best_;
    shown_ = summary.key_to_show(key_);
    least_size_ = size_in(summary) * (is_extreme(key_) ? 1 - 0x1p-19 : 0.5);
    witness_ = summary.witnesses.at(shown_);

    simplify_call();
    if (best_.program.is_named_op()) cut_to_witness();
    do {
      changed_ = false;
      cut_dims();
      simplify_call();
      simplify_values();
    } while (changed_ && work_left_ > 0);
    return best_;
  }

 private:
  [[nodiscard]] Shape shape() const { return domain_of(best_); }

  [[nodiscard]] const Node& node() const { return best_.program.nodes[0]; }

  [[nodiscard]] double size_in(const Summary& summary) const {
    return is_extreme(shown_) ? summary.size_of(shown_) : 0;
  }

  bool accepts(const TestCase& candidate) {
    if (work_left_ <= 0 || !is_valid(candidate)) return false;
    const Summary summary = PreparedCall(candidate).run(subject_);
    work_left_ -=
        kWorkPerCall + size_of(candidate) + (summary.lost_its_process() ? kWorkPerProcess : 0);
    if (!summary.witnesses.contains(key_) || size_in(summary) < least_size_) return false;
    if (is_extreme(shown_) && summary.key_to_show(key_) != shown_) return false;
    // Errors in different outputs, or in a phase and a real part, mostly have different causes.
    const Witness& witness = summary.witnesses.at(shown_);
    if (witness.output != witness_.output || witness.part != witness_.part) return false;
    best_ = candidate;
    witness_ = witness;
    changed_ = true;
    return true;
  }

  template <class Change>
  bool attempt(Change change) {
    TestCase candidate = best_;
    change(candidate);
    return accepts(candidate);
  }

  void simplify_call() {
    if (!is_dense(best_)) {
      attempt([](TestCase& each) {
        for (Layout* layout : layouts_of(each)) *layout = {};
      });
    }
    for (std::size_t i = 0; i < layouts_of(best_).size(); ++i) {
      if (*layouts_of(best_)[i] == Layout{}) continue;
      attempt([&](TestCase& each) { *layouts_of(each)[i] = {}; });
      if (layouts_of(best_)[i]->offset == 0) continue;
      attempt([&](TestCase& each) { layouts_of(each)[i]->offset = 0; });
    }
    // Any other program is given only its inputs, so its ranks and attributes are fixed.
    if (!best_.program.is_named_op()) return;
    undo_broadcasting();
    // An attribute can change the output's rank, which its layout depends on.
    if (is_dense(best_)) simplify_attributes();
  }

  void undo_broadcasting() {
    const oracle::Solution rows = lay_out(best_, node());
    const std::size_t count = rows.inputs_follow_rows ? arguments(node().op).inputs.size() : 0;
    for (std::size_t i = rows.gradient_shape ? 1 : 0; i < count; ++i) {
      if (best_.inputs[i].values.shape == shape()) continue;
      attempt([&](TestCase& each) {
        each.inputs[i].values = oracle::broadcast(each.inputs[i].values, shape());
        each.inputs[i].layout = {};
      });
    }
  }

  // Each goes to its default, or is dropped if it has none. A loss is simplest with no reduction.
  void simplify_attributes() {
    const Attributes plain = attributes_of(arguments(node().op), {.reduction = Reduction::none});
    for (const auto& given : Attributes(node().attributes)) {
      const std::string& name = given.first;
      const bool defines_the_call = name == "dim" || name == "axis" || name == "reduce";
      if (defines_the_call || (plain.contains(name) && plain.at(name) == given.second)) continue;
      attempt([&](TestCase& each) {
        Attributes& attributes = each.program.nodes[0].attributes;
        attributes.erase(name);
        if (plain.contains(name)) attributes[name] = plain.at(name);
      });
    }
  }

  // The row of the faulty output is mostly all that matters.
  void cut_to_witness() {
    const oracle::Solution all = lay_out(best_, node());
    if (all.gradient_shape || boundaries_of(best_, node()) != nullptr) {
      if (const auto row = row_at(all, witness_.index)) accepts(row_alone(best_, all, *row));
      return;
    }
    const auto dims = domain_dims(best_);
    if (!dims || witness_.index.size() != dims->size() || all.shape != shape()) return;
    TestCase row = best_;
    const std::int64_t rank = std::ssize(*dims);
    const Shape along = attribute<Shape>(node().attributes, "dim").value_or(Shape{});
    for (std::int64_t dim = 0; dim < rank; ++dim) {
      if (std::ranges::count(along, dim) + std::ranges::count(along, dim - rank) > 0) continue;
      const std::int64_t index = witness_.index[dim];
      const TiedDims& tied = (*dims)[dim];
      row = without(without(row, tied, index + 1, shape()[dim]), tied, 0, index);
    }
    accepts(row);
  }

  void cut_dims() {
    const auto dims = domain_dims(best_);
    for (const TiedDims& tied : dims ? *dims : dims_that_can_be_cut(best_)) cut(tied);
    if (!dims) return;
    for (std::int64_t dim = std::ssize(*dims) - 1; dim >= 0 && is_dense(best_); --dim) {
      if (shape().size() == 1 || shape()[dim] != 1) continue;
      if (const std::optional<TestCase> candidate = squeezed(best_, dim)) accepts(*candidate);
    }
  }

  void cut(const TiedDims& tied) {
    const auto size = [&] { return tied.size(best_); };
    // An earlier cut may have taken only some of these dims.
    for (const TiedDims::Dim& each : tied.dims) {
      if (TiedDims{{each}}.size(best_) != size()) return;
    }
    for (std::int64_t width = (size() + 1) / 2; width > 0; width /= 2) {
      // Where no big piece can go, length is what matters, and trimming the end is enough.
      const bool is_long = size() > width * std::int64_t(kMostPieces);
      for (std::int64_t end = size(); end > 0 && work_left_ > 0; end -= width) {
        const std::int64_t first = std::max<std::int64_t>(end - width, 0);
        if (end - first < size()) accepts(without(best_, tied, first, end));
        if (is_long) break;
      }
      if (size() > 4096 && width * 4 < size()) break;
    }
  }

  void simplify_values() {
    for (std::size_t input = 0; input < best_.inputs.size(); ++input) {
      // Integers say which elements go together, so the cuts simplify them.
      if (is_integral(best_.inputs[input].dtype)) continue;
      const Format format = format_of(best_.inputs[input].dtype);
      for (const auto part : {&oracle::Array::real, &oracle::Array::imag}) {
        simplify_values(format, [=](TestCase& each) -> std::vector<double>& {
          return each.inputs[input].values.*part;
        });
      }
    }
  }

  // All of them, then each half, and so on: a piece takes a simple version of its first value.
  template <class ValuesOf>
  void simplify_values(const Format& format, ValuesOf values_of) {
    const std::size_t count = values_of(best_).size();
    for (std::size_t width = count; width > 0 && count <= width * kMostPieces;
         width = width == 1 ? 0 : (width + 1) / 2) {
      for (std::size_t first = 0; first < count; first += width) {
        const auto piece = [&](TestCase& each) {
          return std::span(values_of(each)).subspan(first, std::min(width, count - first));
        };
        const double x = piece(best_)[0];
        std::vector<double> candidates = simpler_than(x, format);
        const bool is_flat = std::ranges::count(piece(best_), x) == std::ssize(piece(best_));
        if (!is_flat && !std::isnan(x)) {
          candidates.resize(std::min<std::size_t>(candidates.size(), 2));
          if (count > kMostPieces) candidates.push_back(x);
        }
        for (const double value : candidates) {
          if (attempt([&](TestCase& each) { std::ranges::fill(piece(each), value); })) break;
        }
      }
    }
  }

  TestCase best_;
  const SubjectUnderTest& subject_;
  std::string key_;
  /// The key of the witness that shows it.
  std::string shown_;
  Witness witness_;
  double least_size_ = 0;
  bool changed_ = false;
  std::int64_t work_left_ = kWork;
};

}  // namespace

TestCase shrink(const TestCase& test, const SubjectUnderTest& subject, const std::string& key) {
  return Shrinker(test, subject, key).run();
}

}  // namespace lastbit::accuracy
