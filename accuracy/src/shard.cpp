#include "accuracy/shard.h"

#include "accuracy/suite.h"

namespace lastbit::accuracy {

std::int64_t output_count(const Shard& shard) {
  std::size_t count = 0;
  for (std::int64_t index = shard.first; index < shard.end; ++index) {
    const Scenario scenario = make_scenario(shard.op, shard.dtype, shard.family, shard.seed, index);
    count += scenario.sample.empty() ? oracle::element_count(checked_output_shape(scenario))
                                     : scenario.sample.size();
  }
  return static_cast<std::int64_t>(is_complex(shard.dtype) ? 2 * count : count);
}

std::vector<Summary> run_shard(const Shard& shard, const std::vector<Entrant>& entrants) {
  std::vector<Summary> totals(entrants.size());
  for (std::int64_t index = shard.first; index < shard.end; ++index) {
    Trial trial(make_scenario(shard.op, shard.dtype, shard.family, shard.seed, index),
                family_named(shard.op, shard.dtype, shard.family).chart);
    for (std::size_t i = 0; i < entrants.size(); ++i) {
      if (totals[i].lost_its_process()) {
        ++totals[i].lost_calls;
        continue;
      }
      Summary summary = trial.run(entrants[i]);
      summary.attribute_to(shard.family, index);
      totals[i].merge(summary);
    }
  }
  return totals;
}

std::vector<Summary> run_shard(const Shard& shard, const std::vector<Subject>& subjects,
                               const std::optional<Budget>& budget) {
  std::vector<Entrant> entrants;
  entrants.reserve(subjects.size());
  for (const Subject& subject : subjects) entrants.push_back({in_process(subject), budget});
  return run_shard(shard, entrants);
}

}  // namespace lastbit::accuracy
