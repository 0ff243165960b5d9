#include "accuracy/comparison.h"

#include <algorithm>
#include <cmath>

#include "json.h"

namespace lastbit::accuracy {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Standing, farther, level, not_compared)

namespace {

// One subject's outputs in one trial.
class Side {
 public:
  Side(const Trial& trial, const Runner& runner)
      : grader_(trial.grader()),
        attempt_(trial.attempt(runner)),
        values_(read_array(attempt_.output.tensor())),
        unwritten_(attempt_.output.unwritten()) {}

  [[nodiscard]] bool lost_its_process() const {
    return !attempt_.has_output() && ends_process(attempt_.mishaps[0].fault);
  }

  [[nodiscard]] std::optional<double> error(const Grader::Place& place) const {
    if (!attempt_.has_output() || unwritten_[grader_.number(place)]) return INFINITY;
    return error_for_ranking(grader_.value(values_, place), grader_.reference(place),
                             grader_.rules(place, {}));
  }

  [[nodiscard]] Witness witness(const Grader::Place& place) const {
    Witness found = grader_.witness(place, grader_.value(values_, place), {});
    if (!attempt_.has_output()) found.message = attempt_.mishaps[0].message;
    return found;
  }

 private:
  const Grader& grader_;
  Trial::Attempt attempt_;
  oracle::Array values_;
  std::vector<bool> unwritten_;
};

double range_start(double place) {
  const double size = std::min(std::fabs(place), 256.0);
  if (size < 1.0 / 16) return 0;
  return std::copysign(std::ldexp(1, (std::ilogb(size) + 4) / 2 * 2 - 4), place);
}

void compare_output(Comparison& comparison, const Grader& grader, const std::array<Side, 2>& sides,
                    const Grader::Place& place, const Shard& shard, std::int64_t index) {
  const std::optional<double> first = sides[0].error(place);
  const std::optional<double> second = sides[1].error(place);
  const bool is_comparable = first && second;
  const double gap = !is_comparable || *first == *second ? 0 : *first - *second;
  const oracle::Reference& reference = grader.reference(place);
  const bool is_level = std::fabs(gap) <= 2 * reference.radius;
  const std::size_t farther = gap > 0 ? 0 : 1;

  const auto count = [&](Standing& standing) {
    ++(!is_comparable ? standing.not_compared
       : is_level     ? standing.level
                      : standing.farther[farther]);
  };
  count(comparison.total);
  if (const double x = grader.axis_place(place); !std::isnan(x)) {
    count(comparison.by_input[range_start(x)]);
  }
  if (is_level) return;

  const Format format = grader.rules(place, {}).format;
  const double size =
      std::isinf(gap) ? kLargestError : std::fabs(gap) / one_ulp_allowance(reference, format);
  Gap& record = (std::isinf(gap) ? comparison.first_failure : comparison.widest)[farther];
  if (size <= record.size) return;
  record = {size, {sides[0].witness(place), sides[1].witness(place)}};
  for (Witness& witness : record.witnesses) {
    witness.family = shard.family;
    witness.case_index = index;
  }
}

}  // namespace

Comparison compare_shard(const Shard& shard, const std::array<Runner, 2>& runners) {
  Comparison comparison;
  for (std::int64_t index = shard.first; index < shard.end; ++index) {
    const Trial trial(make_scenario(shard.op, shard.dtype, shard.family, shard.seed, index));
    const std::array<Side, 2> sides = {Side(trial, runners[0]), Side(trial, runners[1])};
    trial.grader().for_each_place([&](const Grader::Place& place) {
      if (!trial.grader().is_wanted(place)) return;
      compare_output(comparison, trial.grader(), sides, place, shard, index);
    });
    if (std::ranges::any_of(sides, &Side::lost_its_process)) break;
  }
  return comparison;
}

std::string to_json(const Comparison& comparison) {
  const auto gaps = [](const std::array<Gap, 2>& pair) {
    nlohmann::json list = nlohmann::json::array();
    for (const Gap& gap : pair) list.push_back({{"size", gap.size}, {"witnesses", gap.witnesses}});
    return list;
  };
  return dump({{"total", comparison.total},
               {"by_input", comparison.by_input},
               {"widest", gaps(comparison.widest)},
               {"first_failure", gaps(comparison.first_failure)}});
}

}  // namespace lastbit::accuracy
