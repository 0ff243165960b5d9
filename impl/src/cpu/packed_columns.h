// The packed engine for an op with output() along a dim other than the last, where neighbouring
// rows are adjacent in memory. Each row has a lane, and each pass goes through memory in order.
#pragma once

#include <vector>

#include "cpu/packed.h"
#include "cpu/parallel.h"
#include "math/row_op.h"

LASTBIT_BEGIN_LANES

template <class Op, class Stored>
class PackedColumns {
 public:
  /// The most rows that are processed together, so that their states fit the first-level cache.
  static constexpr std::int64_t kWidest = 4096 / std::max(sizeof(Stored), sizeof(float));

  PackedColumns(const Op& op, const Plan& plan, const Offsets& start, std::int64_t width)
      : op_(op),
        input_(plan.operands[0].data + start[0]),
        output_(plan.operands[1].data + start[1]),
        stride_(plan.steps.stride()),
        steps_(plan.steps.count()),
        width_(width),
        groups_(divide_up(width, kLanes)),
        // Prefetches kAhead bytes ahead, however few bytes each step has.
        lead_(divide_up(kAhead, width * std::int64_t{sizeof(Stored)})) {}

  LASTBIT_OUTLINE void run() {
    peaks_ = fold<Guide>();
    const std::vector<State> sums = fold<Op>();
    summaries_.resize(groups_);
    for (std::int64_t group = 0; group < groups_; ++group) {
      summaries_[group] = op_.finish(peaks_[group], sums[group], static_cast<double>(steps_));
    }
    cpu::parallel_for(chunks(), kChunkSteps * width_,
                      [&](std::int64_t chunk) { write_chunk(chunk); });
  }

 private:
  using State = typename Op::State;
  using Guide = typename Op::Guide;

  /// A chunk is the unit of work for threads, and is summed by itself whatever their number.
  static constexpr std::int64_t kChunkSteps = 512;

  [[nodiscard]] std::int64_t chunks() const { return divide_up(steps_, kChunkSteps); }

  [[nodiscard]] std::int64_t chunk_end(std::int64_t chunk) const {
    return std::min((chunk + 1) * kChunkSteps, steps_);
  }

  [[nodiscard]] const Stored* input(std::int64_t step) const {
    return reinterpret_cast<const Stored*>(input_ + step * stride_[0]);
  }

  template <class Fold>
  LASTBIT_OUTLINE std::vector<typename Fold::State> fold() const {
    std::vector<typename Fold::State> states(chunks() * groups_);
    cpu::parallel_for(chunks(), kChunkSteps * width_, [&](std::int64_t chunk) {
      fold_chunk<Fold>(chunk, &states[chunk * groups_]);
    });
    for (std::size_t index = groups_; index < states.size(); ++index) {
      states[index % groups_] = Fold::merge(states[index % groups_], states[index]);
    }
    return states;
  }

  template <class Fold>
  LASTBIT_OUTLINE void fold_chunk(std::int64_t chunk, typename Fold::State* states) const {
    const std::int64_t groups = groups_;
    const std::int64_t last = width_ - kLanes;
    const std::int64_t ahead = lead_ * stride_[0];
    const Real* peaks = peaks_.data();
    for (std::int64_t group = 0; group < groups; ++group) states[group] = Fold::identity();
    for (std::int64_t step = chunk * kChunkSteps; step < chunk_end(chunk); ++step) {
      const Stored* elements = input(step);
      for (std::int64_t group = 0; group < groups; ++group) {
        const Stored* from = elements + std::min(group * kLanes, last);
        prefetch<2>(from, ahead);
        if constexpr (std::is_same_v<Fold, Op>) {
          states[group] = Op::merge(states[group], Op::term(peaks[group], load(from)));
        } else {
          states[group] = Fold::push(states[group], load(from));
        }
      }
    }
  }

  LASTBIT_OUTLINE void write_chunk(std::int64_t chunk) const {
    const Real* peaks = peaks_.data();
    const SummaryOf<Op>* summaries = summaries_.data();
    const Offsets ahead = {lead_ * stride_[0], lead_ * stride_[1]};
    for (std::int64_t step = chunk * kChunkSteps; step < chunk_end(chunk); ++step) {
      const Stored* from = input(step);
      auto* to = reinterpret_cast<Stored*>(output_ + step * stride_[1]);
      write_run(to, width_, [&](std::int64_t i) LASTBIT_LAMBDA {
        const std::size_t group = static_cast<std::size_t>(i + kLanes - 1) / kLanes;
        prefetch<2>(from + i, ahead[0]);
        prefetch<2>(to + i, ahead[1]);
        return output_of(op_, summaries[group], peaks[group], load(from + i));
      });
    }
  }

  const Op op_;
  const std::byte* input_;
  std::byte* output_;
  Offsets stride_;
  std::int64_t steps_;
  std::int64_t width_;
  std::int64_t groups_;
  std::int64_t lead_;
  std::vector<Real> peaks_;
  std::vector<SummaryOf<Op>> summaries_;
};

/// Returns false unless the rows lie side by side.
template <class Op>
bool try_packed_columns(const Op& op, const Plan& plan) {
  if (plan.steps.loops().size() > 1 || !is_packed<Op>(plan, plan.rows, 2)) return false;
  with_stored_type<Op>(plan, [&]<class Stored>(Stored) {
    using Engine = PackedColumns<Op, Stored>;
    const std::int64_t width = plan.rows.loops().back().count;
    const std::int64_t parts = Part::count_in(width, Engine::kWidest);
    cpu::parallel_for(plan.rows.count() / width * parts,
                      std::min(width, Engine::kWidest) * plan.steps.count(),
                      [&](std::int64_t task) {
                        const Part part = Part::of(width, Engine::kWidest, task % parts);
                        const Offsets start = plan.rows.offsets(task / parts * width + part.first);
                        Engine(op, plan, start, part.count).run();
                      });
  });
  return true;
}

LASTBIT_END_LANES
