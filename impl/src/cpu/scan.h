// The engine for scans. An op has Element and kPadding, as in math/row_op.h, and:
//
//   State, identity(), merge(earlier, later)   an associative summary of consecutive elements
//   push(State, Element) -> State              merge with a single element
//   output(State, Element)                     the result, from the state that includes the element
//
// It may also have fast paths, each of which scans a block of up to 32 elements: WideFastPath for
// float64 and complex128, and NarrowFastPath for the other dtypes. A fast path has:
//
//   survey(State), push(Survey, Element)    a first pass over the block, which finds its maximum
//   suits(State, Survey) -> Mask            the lanes in which this path meets the error bound
//   Next                                    the fast path to try for the other lanes, or void
//   a constructor from (State, Survey)      which starts from the state before the block
//   add(Element) -> Sum, output(Sum)        the running sum, and the result that it gives
//   state()                                 the state after the block
//
// Each lane scans a piece of a row. Where rows are cut, a first pass finds the pieces' totals
// and a serial pass turns those into the states that they start from.
#pragma once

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
  using Carry = LaneOf<State>;
  using Result = decltype(Op::output(std::declval<State>(), std::declval<typename Op::Element>()));
  using OwnTile = Tile<Op, kFields<Result>>;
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

  template <bool kWrites>
  static LASTBIT_OUTLINE void push_steps(State& saved, OwnTile& tile, int group, int count) {
    State state = saved;
    const cpu::Lookahead input = tile.next_input();
    const cpu::Lookahead output = tile.next_output();
    const int stride = tile.slot(1, 0);
    for (int slot = tile.slot(0, group), end = tile.slot(count, 0); slot < end; slot += stride) {
      input.prefetch<kLanes>(slot);
      if constexpr (kWrites) output.prefetch<kLanes>(slot);
      const auto element = tile.get(slot);
      state = Op::push(state, element);
      if constexpr (kWrites) tile.put(slot, Op::output(state, element));
    }
    saved = state;
  }

  template <bool kWrites, class FastPath>
  static LASTBIT_OUTLINE State fast_steps(const FastPath& start, OwnTile& tile, int group,
                                          int count) {
    FastPath path = start;
    const cpu::Lookahead input = tile.next_input();
    const cpu::Lookahead output = tile.next_output();
    const int stride = tile.slot(1, 0);
    const int end = tile.slot(count, 0);
    typename FastPath::Sum sums[cpu::kTile / kStrip];
    auto* sum = sums;
    for (int slot = tile.slot(0, group); slot < end; slot += stride) {
      input.prefetch<kLanes>(slot);
      *sum++ = path.add(tile.get(slot));
    }
    sum = sums;
    for (int slot = tile.slot(0, group); kWrites && slot < end; slot += stride) {
      output.prefetch<kLanes>(slot);
      tile.put(slot, path.output(*sum++));
    }
    return path.state();
  }

  /// Each lane takes the fastest path that suits its own values, so that no row's results depend on
  /// another row's.
  template <bool kWrites, class FastPath>
  static LASTBIT_OUTLINE void take_fastest_path(State& state, OwnTile& tile, int group, int count) {
    auto survey = FastPath::survey(state);
    for (int step = 0; step < count; ++step) {
      survey = FastPath::push(survey, tile.get(tile.slot(step, group)));
    }
    const Mask suits = FastPath::suits(state, survey);
    const auto take_next_way = [&] {
      if constexpr (std::is_void_v<typename FastPath::Next>) {
        push_steps<kWrites>(state, tile, group, count);
      } else {
        take_fastest_path<kWrites, typename FastPath::Next>(state, tile, group, count);
      }
    };
    if (!any(suits)) return take_next_way();
    const FastPath start(state, survey);
    if (all(suits)) {
      state = fast_steps<kWrites>(start, tile, group, count);
      return;
    }

    OwnTile other = tile;
    const State stretched = fast_steps<kWrites>(start, other, group, count);
    take_next_way();
    state = select_fields(suits, stretched, state);
    for (int step = 0; kWrites && step < count; ++step) {
      const int slot = tile.slot(step, group);
      tile.put(slot, select_fields(suits, other.get(slot), tile.get(slot)));
    }
  }

  template <bool kWrites>
  void advance(State& state, OwnTile& tile, int group, int count) const {
    if constexpr (requires { typename Op::WideFastPath; }) {
      return part_dtype(plan_.dtype()) == DType::float64
                 ? take_fastest_path<kWrites, typename Op::WideFastPath>(state, tile, group, count)
                 : take_fastest_path<kWrites, typename Op::NarrowFastPath>(state, tile, group,
                                                                           count);
    }
    push_steps<kWrites>(state, tile, group, count);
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
    OwnTile tile(plan_, panel);
    for (std::int64_t first = 0; first < panel.steps();) {
      const int count = tile.fetch(first, panel.steps());
      for (int group = 0; group < groups; ++group) {
        advance<kWrites>(states[group], tile, group, count);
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
