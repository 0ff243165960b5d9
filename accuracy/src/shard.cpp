#include "accuracy/shard.h"

#include <array>
#include <numeric>

#include "accuracy/grader.h"
#include "accuracy/suite.h"
#include "core/text.h"

namespace lastbit::accuracy {
namespace {

Layout random_layout(std::size_t rank, Random& random) {
  constexpr std::array<std::int64_t, 6> kSteps = {1, 1, 1, 2, -1, -3};
  Layout layout{std::vector<std::size_t>(rank), {}, random.below(8)};
  std::iota(layout.order.begin(), layout.order.end(), 0);
  for (std::size_t dim = 0; dim < rank; ++dim) {
    std::swap(layout.order[dim], layout.order[random.below(static_cast<std::int64_t>(dim) + 1)]);
    layout.steps.push_back(random.pick(kSteps));
  }
  return layout;
}

// One case, laid out in memory, that each subject gets a fresh copy of.
class Trial {
 public:
  Trial(const Shard& shard, const Case& made, Random random)
      : op_(shard.op),
        case_(made),
        grader_(shard.op, shard.dtype, made.inputs, made.options),
        blank_(grader_.output_shape(), shard.dtype, layout(grader_.output_shape(), random)) {
    for (const oracle::Array& input : made.inputs) {
      inputs_.emplace_back(input, shard.dtype, layout(input.shape, random));
    }
  }

  Summary run(const Subject& subject, const std::optional<Budget>& budget) {
    std::vector<Storage> inputs = inputs_;
    Storage output = blank_;
    try {
      call(subject, inputs, output);
    } catch (const std::exception& error) {
      Summary summary;
      summary.budget = budget;
      summary.calls = 1;
      grader_.add_fault(summary, Fault::exception, error.what());
      return summary;
    }

    Summary summary = grade(output, budget);
    if (inputs != inputs_) {
      grader_.add_fault(summary, Fault::changed_input, "an input's memory was written to");
    }
    if (!case_.label.empty()) {
      summary.examples.push_back(grader_.example(case_.label, output.tensor(), summary));
    }
    return summary;
  }

 private:
  // Poison travels to a subject's own memory and back with the elements, so stray writes show there
  // too.
  void call(const Subject& subject, std::vector<Storage>& inputs, Storage& output) const {
    std::vector<std::pair<Tensor, Tensor>> copies;
    const auto place = [&](Storage& storage) {
      if (subject.memory == nullptr) return storage.tensor();
      copies.emplace_back(subject.memory->upload(storage.memory()), storage.memory());
      return storage.tensor_in(copies.back().first);
    };
    Call made{op_, {}, case_.options};
    for (Storage& input : inputs) made.inputs.push_back(place(input));
    subject.run(made, place(output));
    for (const auto& [copy, original] : copies) subject.memory->download(copy, original);
  }

  Layout layout(const Shape& shape, Random& random) const {
    return case_.is_strided ? random_layout(shape.size(), random) : Layout{};
  }

  // Subjects often agree to the bit, and are then graded once.
  Summary grade(Storage& output, const std::optional<Budget>& budget) {
    if (!last_ || last_->first != output) {
      Summary summary = grader_.grade(output.tensor(), budget, output.unwritten());
      if (!output.has_intact_surroundings()) {
        grader_.add_fault(summary, Fault::stray_write, "memory beside the output was written to");
      }
      last_.emplace(output, std::move(summary));
    }
    return last_->second;
  }

  const std::string& op_;
  const Case& case_;
  Grader grader_;
  Storage blank_;
  std::vector<Storage> inputs_;
  std::optional<std::pair<Storage, Summary>> last_;
};

}  // namespace

std::vector<Summary> run_shard(const Shard& shard, const std::vector<Subject>& subjects,
                               const std::optional<Budget>& budget) {
  const std::vector<const Family*> offered = families(shard.op, shard.dtype);
  const Family& family = *choose("family", shard.family, offered,
                                 [](const Family* each) -> std::string_view { return each->name; });
  const std::int64_t cases = case_count(shard.op, family, Profile::nightly);
  if (shard.first < 0 || shard.end > cases) {
    throw std::out_of_range(text("family ", family.name, " has cases 0 to ", cases - 1));
  }

  std::vector<Summary> totals(subjects.size());
  for (std::int64_t index = shard.first; index < shard.end; ++index) {
    const Case made = make_case(shard.op, shard.dtype, family, shard.seed, index);
    Trial trial(shard, made, Random(shard.seed, text("layout/", index)));
    for (std::size_t subject = 0; subject < subjects.size(); ++subject) {
      Summary summary = trial.run(subjects[subject], budget);
      for (auto& [key, witness] : summary.witnesses) {
        witness.family = family.name;
        witness.case_index = index;
      }
      totals[subject].merge(summary);
    }
  }
  return totals;
}

}  // namespace lastbit::accuracy
