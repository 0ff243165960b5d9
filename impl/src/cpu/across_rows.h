// The engine that gives each row a lane, for the ops of math/row_op.h.
//
// A lane adds 32 terms, and then 16 such sums to make a chunk. The chunks are merged pairwise.
#pragma once

#include <memory>
#include <vector>

#include "cpu/folds.h"
#include "cpu/panel_loader.h"
#include "cpu/parallel.h"

LASTBIT_BEGIN_LANES

template <class Op>
class AcrossRows {
 public:
  /// The most lanes whose states fit the first-level cache beside the elements.
  static constexpr int kWidest = kFields<typename Op::State> > 4 ? cpu::kMostLanes
                                 : IsNarrow<Op>                  ? cpu::kMostEvenLanes
                                                                 : cpu::kMostEvenLanes / 2;

  // Left uninitialised for speed: each pass fills its own array.
  AcrossRows(const Op& op, const Plan& plan, Panel& panel)
      : op_(op),
        plan_(plan),
        panel_(panel),
        groups_(panel.width() / kLanes),
        loader_(plan, panel) {}

  /// Returns the lines that the op declined, and so left unwritten.
  LASTBIT_OUTLINE std::vector<cpu::Line> run() {
    if constexpr (HasGuide<Op>) fold<GuidePass<Op>>(guides_);
    State sums[kMostGroups];
    fold<SumPass<Op>>(sums);

    std::vector<cpu::Line> declined;
    const double* ragged = panel_.ragged_lengths();
    for (int group = 0; group < groups_; ++group) {
      const Real length =
          ragged ? load(ragged + group * kLanes) : Real(static_cast<double>(panel_.steps()));
      const Summary summary = op_.finish(guides_[group], sums[group], length);
      if constexpr (HasOutput<Op>) {
        summaries_[group] = summary;
      } else {
        loader_.put_results(group * kLanes, summary);
      }
      for (std::uint32_t lanes = MayDecline<Op> ? invalid_lanes(summary) : 0; lanes != 0;
           lanes &= lanes - 1) {
        const int lane = group * kLanes + std::countr_zero(lanes);
        if (lane >= panel_.lanes()) break;
        declined.push_back(panel_.line(lane));
        panel_.mute(lane);
      }
    }
    if constexpr (HasOutput<Op>) {
      for_each_chunk([&](Loader& loader, std::int64_t chunk) { write_chunk(loader, chunk); });
    } else {
      loader_.flush_results();
    }
    return declined;
  }

 private:
  using Loader = PanelLoader<Op, kResultChannels<Op>>;
  using State = typename Op::State;
  using Summary = SummaryOf<Op>;

  static constexpr int kMostGroups = kWidest / kLanes;
  /// The unit of work for threads, which is summed by itself whatever their number.
  static constexpr std::int64_t kChunkSteps = 16 * kBlockSteps;

  [[nodiscard]] std::int64_t chunks() const { return divide_up(panel_.steps(), kChunkSteps); }

  [[nodiscard]] std::int64_t chunk_end(std::int64_t chunk) const {
    return std::min((chunk + 1) * kChunkSteps, panel_.steps());
  }

  /// Terms are kept only for rows that fit one block.
  [[nodiscard]] TermOf<Op>* terms(int group) {
    return ReusesTerms<Op> && panel_.steps() <= loader_.capacity() ? terms_ + group : nullptr;
  }

  template <class Body>
  void for_each_chunk(const Body& body) {
    if (chunks() <= 1) return body(loader_, 0);
    cpu::parallel_for(chunks(), kChunkSteps * panel_.width(), [&](std::int64_t chunk) {
      Loader loader(plan_, panel_);
      body(loader, chunk);
    });
  }

  template <class Pass>
  void fold(typename Pass::State* states) {
    if (chunks() <= 1) return fold_chunk<Pass>(loader_, 0, states);
    const auto sums = std::make_unique_for_overwrite<typename Pass::State[]>(chunks() * groups_);
    for_each_chunk([&](Loader& loader, std::int64_t chunk) {
      fold_chunk<Pass>(loader, chunk, &sums[chunk * groups_]);
    });
    for (int group = 0; group < groups_; ++group) {
      merge_pairwise<Pass>(&sums[group], chunks(), groups_);
      states[group] = sums[group];
    }
  }

  template <class Pass>
  LASTBIT_OUTLINE void fold_chunk(Loader& loader, std::int64_t chunk,
                                  typename Pass::State* states) {
    constexpr bool kIsSum = std::is_same_v<Pass, SumPass<Op>>;
    const int groups = groups_;
    const std::int64_t first = chunk * kChunkSteps;
    const std::int64_t end = chunk_end(chunk);
    if (first >= end) std::fill_n(states, groups, Pass::identity());
    const std::int64_t depth = loader.depth(false);
    typename Pass::Partial partials[kMostGroups];
    for (std::int64_t at = first; at < end;) {
      const std::int64_t begun = at - at % kBlockSteps;
      const std::int64_t stop = std::min(begun + kBlockSteps, end);
      const auto block =
          loader.template fetch<kChannels<typename Pass::Element>>(at, std::min(depth, stop - at));
      for (int group = 0; group < groups; ++group) {
        typename Pass::Partial partial = Pass::start();
        if (at > begun) partial = partials[group];
        if constexpr (kIsSum) {
          partial = add_steps<Pass, true, false>(partial, block, group * kLanes, guides_[group],
                                                 terms(group), groups);
        } else {
          partial = add_steps<Pass, true, false>(partial, block, group * kLanes, {}, nullptr, 0);
        }
        if (at + block.steps < stop) {
          partials[group] = partial;
          continue;
        }
        typename Pass::State sum = Pass::close(partial);
        if (begun == first) {
          states[group] = sum;
        } else {
          merge_into<Pass>(states[group], sum);
        }
      }
      at += block.steps;
    }
  }

  LASTBIT_OUTLINE void write_chunk(Loader& loader, std::int64_t chunk) {
    const Op op = op_;
    const std::int64_t depth = loader.depth(true);
    const int groups = groups_;
    for (std::int64_t at = chunk * kChunkSteps, end = chunk_end(chunk); at < end;) {
      const auto block = loader.fetch(at, std::min(depth, end - at), true);
      for (int group = 0; group < groups; ++group) {
        write_steps<MayDecline<Op>>(op, block, group * kLanes, guides_[group], summaries_[group],
                                    terms(group), groups);
      }
      loader.flush(at, block.steps);
      at += block.steps;
    }
  }

  const Op op_;
  const Plan& plan_;
  Panel& panel_;
  int groups_;
  Loader loader_;
  typename GuideOf<Op>::Fold::State guides_[kMostGroups];
  Summary summaries_[HasOutput<Op> ? kMostGroups : 1];
  TermOf<Op> terms_[ReusesTerms<Op> ? cpu::kTile / kLanes : 1];
};

LASTBIT_END_LANES
