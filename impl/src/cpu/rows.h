// The engine for the ops of math/row_op.h. The order of every sum depends on the shape and strides
// alone.
#pragma once

#include <vector>

#include "cpu/parallel.h"
#include "cpu/strips.h"
#include "cpu/tile.h"
#include "math/row_op.h"

LASTBIT_BEGIN_LANES

template <class Op>
class RowEngine {
 public:
  // Left uninitialised for speed: each pass fills its own array.
  RowEngine(const Op& op, const Plan& plan, const Panel& panel)
      : op_(op), plan_(plan), panel_(panel), tile_(plan, panel) {}

  void run() {
    if constexpr (HasGuide<Op>) fold<Guide>(guides_);
    State sums[kMostGroups];
    fold<Op>(sums);

    for (int group = 0; group < tile_.groups(); ++group) {
      const double* ragged = panel_.ragged_lengths();
      const Real length =
          ragged ? load(ragged + group * kLanes) : Real(static_cast<double>(plan_.steps.count()));
      summaries_[group] = op_.finish(guides_[group], sums[group], length);
    }
    if constexpr (HasOutput<Op>) {
      for_each_chunk([&](Tile<Op>& tile, std::int64_t chunk) { write_chunk(tile, chunk); });
    } else {
      for (int group = 0; group < tile_.groups(); ++group) {
        tile_.put(tile_.slot(0, group), summaries_[group]);
      }
      tile_.flush_results();
    }
  }

 private:
  using State = typename Op::State;
  using Guide = typename GuideOf<Op>::Fold;
  using Summary = SummaryOf<Op>;

  /// A chunk is the unit of work for threads, and is summed by itself whatever their number.
  static constexpr std::int64_t kChunkSteps = 1024;
  static constexpr bool kKeepsTerms = ReusesTerms<Op>;

  [[nodiscard]] std::int64_t chunks() const { return divide_up(panel_.steps(), kChunkSteps); }
  [[nodiscard]] bool is_resident() const { return panel_.steps() <= tile_.capacity(); }

  [[nodiscard]] std::int64_t chunk_end(std::int64_t chunk) const {
    return std::min((chunk + 1) * kChunkSteps, panel_.steps());
  }

  template <class Body>
  void for_each_chunk(const Body& body) {
    if (chunks() <= 1) return body(tile_, 0);
    cpu::parallel_for(chunks(), kChunkSteps * panel_.width(), [&](std::int64_t chunk) {
      Tile<Op> tile(plan_, panel_);
      body(tile, chunk);
    });
  }

  template <class Fold>
  void fold(typename Fold::State* states) {
    const int groups = tile_.groups();
    std::vector<typename Fold::State> later(std::max<std::int64_t>(chunks() - 1, 0) * groups);
    for_each_chunk([&](Tile<Op>& tile, std::int64_t chunk) {
      fold_chunk<Fold>(tile, chunk, chunk == 0 ? states : &later[(chunk - 1) * groups]);
    });
    for (std::size_t index = 0; index < later.size(); ++index) {
      states[index % groups] = Fold::merge(states[index % groups], later[index]);
    }
    if (panel_.is_one_row()) spread_total<Fold>(states);
  }

  template <class Fold>
  static LASTBIT_OUTLINE void spread_total(typename Fold::State* states) {
    std::fill_n(states, kStripGroups, merge_strip<Fold>(states));
  }

  template <class Fold>
  LASTBIT_OUTLINE void fold_chunk(Tile<Op>& tile, std::int64_t chunk,
                                  typename Fold::State* states) {
    for (int group = 0; group < tile.groups(); ++group) states[group] = Fold::identity();
    for (std::int64_t first = chunk * kChunkSteps, end = chunk_end(chunk); first < end;) {
      const int count = tile.fetch(first, end);
      for (int group = 0; group < tile.groups(); ++group) {
        states[group] = fold_steps<Fold>(states[group], tile, group, count);
      }
      first += count;
    }
  }

  template <class Fold>
  LASTBIT_INLINE auto fold_steps(typename Fold::State state, const Tile<Op>& tile, int group,
                                 int count) {
    const bool keep = kKeepsTerms && is_resident();
    const int stride = tile.slot(1, 0);
    for (int slot = tile.slot(0, group), end = tile.slot(count, 0); slot < end; slot += stride) {
      if constexpr (std::is_same_v<Fold, Op>) {
        const State term = term_of<Op>(guides_[group], tile.get(slot));
        if (keep) terms_[slot / kLanes] = term;
        state = Op::merge(state, term);
      } else {
        state = Fold::push(state, tile.get(slot));
      }
    }
    return state;
  }

  LASTBIT_OUTLINE void write_chunk(Tile<Op>& tile, std::int64_t chunk) {
    for (std::int64_t first = chunk * kChunkSteps, end = chunk_end(chunk); first < end;) {
      const int count = tile.fetch(first, end);
      for (int group = 0; group < tile.groups(); ++group) write_steps(tile, group, count);
      tile.flush(count);
      first += count;
    }
  }

  LASTBIT_INLINE void write_steps(Tile<Op>& tile, int group, int count) {
    [[maybe_unused]] const bool kept = kKeepsTerms && is_resident();
    const int stride = tile.slot(1, 0);
    for (int slot = tile.slot(0, group), end = tile.slot(count, 0); slot < end; slot += stride) {
      const auto element = tile.get(slot);
      if constexpr (kKeepsTerms) {
        const State term = kept ? terms_[slot / kLanes] : term_of<Op>(guides_[group], element);
        tile.put(slot, op_.output(summaries_[group], element, term));
      } else {
        tile.put(slot, op_.output(summaries_[group], element));
      }
    }
  }

  const Op op_;
  const Plan& plan_;
  const Panel& panel_;
  Tile<Op> tile_;
  typename Guide::State guides_[kMostGroups];
  Summary summaries_[kMostGroups];
  State terms_[kKeepsTerms ? cpu::kTile / kLanes : 1];
};

template <class Op>
LASTBIT_OUTLINE void reduce_panel(const Op& op, const Plan& plan, const Panel& panel) {
  RowEngine<Op>(op, plan, panel).run();
}

/// Merging the lanes of a dealt row costs about as much as this many of its elements.
inline constexpr std::int64_t kShortRow = 96;

/// Whether to give each row a lane, or deal each row out over all lanes.
inline bool has_lane_per_row(const Plan& plan) {
  if (plan.rows.count() < kStrip / 4) return false;
  return plan.steps.count() <= kShortRow ||
         (plan.rows_are_interleaved() && plan.rows.count() >= kStrip / 2);
}

template <class Op>
void reduce_rows(const Op& op, const Plan& plan) {
  const std::int64_t rows = plan.rows.count();
  const std::int64_t length = plan.steps.count();
  if (!has_lane_per_row(plan)) {
    return cpu::parallel_for(rows, length + kStrip, [&](std::int64_t row) {
      const Panel panel(plan, converter(), row);
      reduce_panel(op, plan, panel);
    });
  }
  const std::int64_t lanes = cpu::rows_per_panel(plan);
  cpu::parallel_for(divide_up(rows, lanes), lanes * (length + 1), [&](std::int64_t index) {
    Panel panel = Panel::of_rows(plan, converter(), length);
    panel.add_rows(index * lanes, std::min(lanes, rows - index * lanes));
    reduce_panel(op, plan, panel);
  });
}

LASTBIT_END_LANES
