// The engine for scans. An op supplies Element, kPadding and
//
//   State, identity(), merge(earlier, later)   an associative summary of a stretch of elements
//   push(State, Element) -> State              merge with a single element
//   output(State, Element)                     from the state that includes the element
//
// Each lane scans a piece of a row. Where rows are cut, a first pass finds the pieces' totals
// and a serial pass turns those into the states that they start from.
#pragma once

#include <array>
#include <vector>

#include "cpu/parallel.h"
#include "cpu/scan_cuts.h"
#include "cpu/tile.h"

LASTBIT_BEGIN_LANES

template <class Op>
class ScanEngine {
 public:
  explicit ScanEngine(const Plan& plan) : plan_(plan), cuts_(plan) {}

  void run() {
    if (is_cut()) {
      carries_.resize(cuts_.lanes());
      cpu::parallel_for(cuts_.whole_panels(), cuts_.panel_elements(),
                        [&](std::int64_t panel) { scan_panel<false>(panel); });
      cpu::parallel_for(plan_.rows.count(), cuts_.per_row() * kStrip,
                        [&](std::int64_t row) { chain_totals(row); });
    }
    cpu::parallel_for(cuts_.panels(), cuts_.panel_elements(),
                      [&](std::int64_t panel) { scan_panel<true>(panel); });
  }

 private:
  using State = typename Op::State;
  /// One lane of a State.
  using Carry = std::array<double, kFields<State>>;
  using Result = decltype(Op::output(std::declval<State>(), std::declval<typename Op::Element>()));
  using Fields = double[kFields<State>][kLanes];

  [[nodiscard]] bool is_cut() const { return cuts_.per_row() > 1; }

  /// Lanes from `count` on repeat the last one.
  static State gather(const Carry* carries, int count) {
    Fields fields;
    for (int field = 0; field < kFields<State>; ++field) {
      for (int lane = 0; lane < kLanes; ++lane) {
        fields[field][lane] = carries[std::min(lane, count - 1)][field];
      }
    }
    State state;
    std::memcpy(static_cast<void*>(&state), fields, sizeof state);
    return state;
  }

  static void scatter(const State& state, Carry* carries, int count) {
    Fields fields;
    std::memcpy(fields, &state, sizeof state);
    for (int lane = 0; lane < std::min(count, kLanes); ++lane) {
      for (int field = 0; field < kFields<State>; ++field) {
        carries[lane][field] = fields[field][lane];
      }
    }
  }

  LASTBIT_OUTLINE void chain_totals(std::int64_t row) {
    State before = Op::identity();
    for (std::int64_t index = 0; index <= cuts_.per_row(); ++index) {
      Carry* carry = &carries_[cuts_.lane(row, index)];
      const State total = gather(carry, 1);
      scatter(before, carry, 1);
      if (index < cuts_.per_row()) before = Op::merge(before, total);
    }
  }

  /// Writes the results, or else only records each lane's total.
  template <bool kWrites>
  LASTBIT_OUTLINE void scan_panel(std::int64_t index) {
    const Panel panel = cuts_.panel(converter(), index);
    const int lanes = cuts_.lane_count(index);
    const int groups = static_cast<int>(divide_up(lanes, kLanes));
    Carry* carries = is_cut() ? &carries_[cuts_.first_lane(index)] : nullptr;

    State states[kMostGroups];
    for (int group = 0; group < groups; ++group) {
      const int lane = group * kLanes;
      states[group] = kWrites && is_cut() ? gather(carries + lane, lanes - lane) : Op::identity();
    }
    Tile<Op, kFields<Result>> tile(plan_, panel);
    for (std::int64_t first = 0; first < panel.steps();) {
      const int count = tile.fetch(first, panel.steps());
      for (int group = 0; group < groups; ++group) {
        State state = states[group];
        for (int step = 0; step < count; ++step) {
          const int slot = tile.slot(step, group);
          const auto element = tile.get(slot);
          state = Op::push(state, element);
          if constexpr (kWrites) tile.put(slot, Op::output(state, element));
        }
        states[group] = state;
      }
      if constexpr (kWrites) tile.flush(count);
      first += count;
    }
    for (int group = 0; !kWrites && group < groups; ++group) {
      scatter(states[group], carries + group * kLanes, lanes - group * kLanes);
    }
  }

  const Plan& plan_;
  cpu::ScanCuts cuts_;
  std::vector<Carry> carries_;
};

LASTBIT_END_LANES
