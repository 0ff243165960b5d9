// Evaluates single elements of a graph in MPFR intervals, each from the elements that it needs.
#include <functional>
#include <numeric>
#include <unordered_map>

#include "primitives.h"
#include "workers.h"

namespace lastbit::oracle::graph {
namespace {

// These keep the stack to a few megabytes, and the kept intervals to a few hundred.
constexpr int kMostDepth = 2000;
constexpr std::size_t kMostKept = 1 << 20;

// A result that is not known may be NaN, so no wide interval could stand for it.
Interval anything() { return kNaN; }

class Refiner {
 public:
  Refiner(const Graph& graph, std::int64_t most_work, Deadline deadline)
      : steps_(graph.steps()), kept_(steps_.size()), work_left_(most_work), clock_{1, deadline} {
    for (std::size_t at = 0; at < steps_.size(); ++at) rules_.push_back(rule_of(at));
  }

  /// Throws OutOfTime at any of the limits.
  Interval element(std::size_t step, std::int64_t index) {
    if (--work_left_ < 0 || depth_ > kMostDepth || kept_count_ > kMostKept) throw OutOfTime();
    if (work_left_ % 1024 == 0) clock_.check_time();
    if (const auto found = kept_[step].find(index); found != kept_[step].end())
      return found->second;
    ++depth_;
    Interval value = rules_[step](index);
    --depth_;
    return value;
  }

  /// Only between outputs, since all uses of a `nearby` value must see the same one.
  void make_room() {
    if (kept_count_ < kMostKept / 2) return;
    for (auto& each : kept_) each.clear();
    kept_count_ = 0;
  }

 private:
  using Rule = std::function<Interval(std::int64_t)>;

  Interval keep(std::size_t step, std::int64_t index, Interval value) {
    ++kept_count_;
    return kept_[step].insert_or_assign(index, std::move(value)).first->second;
  }

  [[nodiscard]] std::int64_t length(std::size_t step) const { return steps_[step].shape.back(); }

  Rule rule_of(std::size_t at) {
    const Step& step = steps_[at];
    if (step.op == "data") return [&step](std::int64_t i) { return Interval(step.values[i]); };
    if (step.op == "view") return std::bind_front(&Refiner::view, this, at);
    if (step.op == "concat") return std::bind_front(&Refiner::concat, this, at);
    if (step.op == "gather") return std::bind_front(&Refiner::gather, this, at);
    if (step.op == "scatter_add") return std::bind_front(&Refiner::scatter_add, this, at);
    if (step.op == "matmul") return std::bind_front(&Refiner::matmul, this, at);
    Rule rule = std::bind_front(&Refiner::sort, this, at);
    visit_pointwise(step.op, [&]<class Primitive>(std::type_identity<Primitive>) {
      rule = [this, at](std::int64_t i) {
        return keep(at, i,
                    pointwise<Primitive>(at, i, std::make_index_sequence<kArity<Primitive>>()));
      };
    });
    visit_fold(step.op, [&]<class Fold>(std::type_identity<Fold>, bool is_scan) {
      rule = std::bind_front(&Refiner::fold<Fold>, this, at, is_scan);
    });
    return rule;
  }

  template <class Primitive, std::size_t... kOperand>
  Interval pointwise(std::size_t at, std::int64_t index, std::index_sequence<kOperand...>) {
    return Primitive::interval(element(steps_[at].operands[kOperand], index)...);
  }

  template <class Fold>
  Interval fold(std::size_t at, bool is_scan, std::int64_t index) {
    const std::size_t x = steps_[at].operands[0];
    const std::int64_t first = is_scan ? index - index % length(x) : index * length(x);
    const std::int64_t end = is_scan ? index + 1 : first + length(x);
    if constexpr (std::is_same_v<Fold, ArgMax>) {
      return keep(at, index, argmax(x, first, end));
    } else {
      std::int64_t next = is_scan ? index : first;
      while (next > first && !kept_[at].contains(next - 1)) --next;
      Interval total = next > first ? element(at, next - 1) : Interval(Fold::kEmpty);
      for (; next < end; ++next) {
        total = next == first ? element(x, next) : Fold::interval(total, element(x, next));
        if (is_scan) keep(at, next, total);
      }
      return keep(at, index, total);
    }
  }

  Interval argmax(std::size_t x, std::int64_t first, std::int64_t end) {
    Interval best = -kInfinity;
    Interval position = 0;
    for (std::int64_t i = first; i < end; ++i) {
      const Interval value = element(x, i);
      position = Select::interval(Less::interval(best, value), i - first, position);
      best = max(best, value);
    }
    return position;
  }

  Interval view(std::size_t at, std::int64_t index) {
    const Step& step = steps_[at];
    std::int64_t source = step.offset;
    for (std::size_t dim = step.shape.size(); dim-- > 0; index /= step.shape[dim]) {
      source += index % step.shape[dim] * step.strides[dim];
    }
    return element(step.operands[0], source);
  }

  Interval concat(std::size_t at, std::int64_t index) {
    std::int64_t position = index % length(at);
    auto part = steps_[at].operands.begin();
    while (position >= length(*part)) position -= length(*part++);
    return element(*part, index / length(at) * length(*part) + position);
  }

  Interval gather(std::size_t at, std::int64_t index) {
    const std::size_t x = steps_[at].operands[0];
    const Interval place = element(steps_[at].operands[1], index);
    const double position = place.lower();
    if (position != place.upper()) return anything();
    if (position < 0 || position >= static_cast<double>(length(x))) return 0;
    return element(x, index / length(at) * length(x) + static_cast<std::int64_t>(position));
  }

  Interval scatter_add(std::size_t at, std::int64_t index) {
    const std::size_t x = steps_[at].operands[0];
    const std::int64_t first = index / length(at) * length(x);
    Interval total = 0;
    for (std::int64_t i = first; i < first + length(x); ++i) {
      const Interval hits = Equal::interval(element(steps_[at].operands[1], i), index % length(at));
      if (hits.upper() > 0) total = total + Select::interval(hits, element(x, i), 0);
    }
    return keep(at, index, total);
  }

  Interval matmul(std::size_t at, std::int64_t index) {
    const Step& step = steps_[at];
    const std::int64_t k = length(step.operands[0]);
    const std::int64_t n = step.shape[2];
    const std::int64_t row = index / n;
    const std::int64_t column = row / step.shape[1] * n + index % n;
    Interval total = 0;
    for (std::int64_t i = 0; i < k; ++i) {
      total = total +
              element(step.operands[0], row * k + i) * element(step.operands[1], column * k + i);
    }
    return keep(at, index, total);
  }

  // Every result of a row whose order is not certain is left unknown.
  Interval sort(std::size_t at, std::int64_t index) {
    const std::int64_t first = index - index % length(at);
    std::vector<Interval> row;
    for (std::int64_t i = 0; i < length(at); ++i) {
      row.push_back(element(steps_[at].operands[0], first + i));
      if (std::isnan(row.back().approximate())) return anything();
    }
    std::vector<std::size_t> order(row.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(row[i].approximate(), i); });
    const auto is_unsure = [&](std::size_t i, std::size_t j) {
      return !is_at_most(row[i], row[j]);
    };
    const bool is_sure = std::ranges::adjacent_find(order, is_unsure) == order.end();
    for (std::int64_t i = 0; i < length(at); ++i) {
      const Interval result = steps_[at].op == "sort" ? row[order[i]] : Interval(order[i]);
      keep(at, first + i, is_sure ? result : anything());
    }
    return element(at, index);
  }

  const std::vector<Step>& steps_;
  std::vector<Rule> rules_;
  std::vector<std::unordered_map<std::int64_t, Interval>> kept_;
  std::size_t kept_count_ = 0;
  std::int64_t work_left_;
  int depth_ = 0;
  Workers clock_;
};

Enclosure enclose(const Interval& x) {
  const double high = x.approximate();
  const double low = (x - high).approximate();
  const double radius = abs(x - high - low).upper();
  return std::isfinite(high + radius) ? Enclosure{high, low, radius} : Enclosure{0, 0, kInfinity};
}

}  // namespace

std::vector<Enclosure> refine(const Graph& graph, std::size_t output,
                              std::span<const std::int64_t> elements, long bits,
                              std::int64_t most_work, Deadline deadline) {
  const std::size_t step = graph.outputs().at(output);
  const std::size_t count = element_count(graph.steps()[step].shape);
  const WorkingPrecision precision(bits);
  Refiner refiner(graph, most_work, deadline);
  std::vector<Enclosure> results;
  try {
    for (const std::int64_t index : elements) {
      if (static_cast<std::size_t>(index) >= count) throw std::out_of_range("no such element");
      refiner.make_room();
      results.push_back(enclose(refiner.element(step, index)));
    }
  } catch (const OutOfTime&) {
    return results;
  }
  return results;
}

}  // namespace lastbit::oracle::graph
