// The engine for scans. An op has Element and kPadding, as in math/row_op.h, and:
//
//   State, identity(), merge(earlier, later)   an associative summary of consecutive elements
//   push(State, Element) -> State              merge with a single element
//   output(State, Element)                     the result, from the state that includes the element
//
// With kMayDecline, the op is a sum, and has margin(State). If that is negative or NaN, the row is
// summed again exactly. A NaN must stay to the end of the row. An op may also have settled(State),
// the same sum in a better form, which is applied after each block.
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

#include <atomic>
#include <vector>

#include "cpu/panel_loader.h"
#include "cpu/parallel.h"
#include "cpu/scan_cuts.h"
#include "math/row_op.h"
#include "math/summation.h"

LASTBIT_BEGIN_LANES

template <class Op>
concept HasFastPaths = requires {
  typename Op::WideFastPath;
};

template <class Op>
class ScanEngine {
 public:
  explicit ScanEngine(const Plan& plan) : plan_(plan), cuts_(plan) {
    if (!is_cut()) return;
    carries_.resize(cuts_.lanes());
    cpu::parallel_for(cuts_.whole_panels(), cuts_.panel_elements(),
                      [&](std::int64_t panel) { total_panel(panel); });
    cpu::parallel_for(plan_.rows.count(), cuts_.per_row() * kStrip,
                      [&](std::int64_t row) { chain_totals(row); });
  }

  /// `marks` has an entry for each row, and may be null if all are written by an op that declines
  /// none. Unless it selects the rows, those that the op declines are marked in it.
  void run(Writes writes = Writes::all, std::atomic<bool>* marks = nullptr) {
    cpu::parallel_for(cuts_.panels(), cuts_.panel_elements(),
                      [&](std::int64_t panel) { scan_panel(panel, writes, marks); });
  }

  [[nodiscard]] bool has_declined() const { return has_declined_; }

 private:
  using State = typename Op::State;
  using Element = typename Op::Element;
  using Carry = LaneOf<State>;
  using Result = decltype(Op::output(std::declval<State>(), std::declval<Element>()));
  /// A fast path reads its block twice, so the elements are better widened once beforehand.
  struct Widened : Op {
    static constexpr bool kIsWide = true;
  };
  using Loader = PanelLoader<std::conditional_t<HasFastPaths<Op>, Widened, Op>, kFields<Result>>;
  using OwnBlock = typename Loader::OwnBlock;
  using Fields = double[kFields<State>][kLanes];

  static constexpr int kMostGroups = cpu::kMostLanes / kLanes;

  [[nodiscard]] bool is_cut() const { return cuts_.per_row() > 1; }

  /// The blocks are the same whether or not they need tiles, since they decide the results' bits.
  static std::int64_t steps_from(std::int64_t first, const Loader& loader, const Panel& panel) {
    return std::min<std::int64_t>(loader.capacity(), panel.steps() - first);
  }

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

  /// Returns a bit for each lane that the op declined.
  template <bool kWrites>
  static LASTBIT_OUTLINE std::uint32_t push_steps(State& saved, const OwnBlock block, int lane) {
    State state = saved;
    Real margin = 0.0;
    for (int step = 0; step < block.steps; ++step) {
      block.prefetch_inputs(step, lane);
      const auto element = block.template get<Element>(step, lane);
      state = Op::push(state, element);
      if constexpr (kWrites) {
        block.prefetch_output(step, lane);
        block.template put<MayDecline<Op>>(step, lane, Op::output(state, element));
        if constexpr (MayDecline<Op>) margin = min(margin, Op::margin(state));
      }
    }
    if constexpr (requires { Op::settled(state); }) state = Op::settled(state);
    saved = state;
    return invalid_lanes(select(margin < 0.0, kNaN, margin));
  }

  template <bool kWrites, class FastPath>
  static LASTBIT_OUTLINE State fast_steps(const FastPath& start, const OwnBlock block, int lane) {
    FastPath path = start;
    typename FastPath::Sum sums[kBlockSteps];
    for (int step = 0; step < block.steps; ++step) {
      block.prefetch_inputs(step, lane);
      sums[step] = path.add(block.template get<Element>(step, lane));
    }
    for (int step = 0; kWrites && step < block.steps; ++step) {
      block.prefetch_output(step, lane);
      block.put(step, lane, path.output(sums[step]));
    }
    return path.state();
  }

  /// Each lane takes the fastest path that suits its own values, so that no row's results depend on
  /// another row's.
  template <bool kWrites, class FastPath>
  static LASTBIT_OUTLINE void take_fastest_path(State& state, const OwnBlock& block, int lane) {
    auto survey = FastPath::survey(state);
    for (int step = 0; step < block.steps; ++step) {
      survey = FastPath::push(survey, block.template get<Element>(step, lane));
    }
    const Mask suits = FastPath::suits(state, survey);
    const auto take_next_way = [&] {
      if constexpr (std::is_void_v<typename FastPath::Next>) {
        push_steps<kWrites>(state, block, lane);
      } else {
        take_fastest_path<kWrites, typename FastPath::Next>(state, block, lane);
      }
    };
    if (!any(suits)) return take_next_way();
    const FastPath start(state, survey);
    if (all(suits)) {
      state = fast_steps<kWrites>(start, block, lane);
      return;
    }

    // This path's results wait aside, since the output may be the input of the next.
    alignas(64) typename Loader::Item aside[kFields<Result>][cpu::kTile];
    OwnBlock other = block;
    for (int index = 0; index < kFields<Result>; ++index) {
      other.outputs[index].data = reinterpret_cast<std::byte*>(aside[index]);
      other.outputs[index].pitch = cpu::kTile / block.steps / kStrip * kStrip * sizeof **aside;
    }
    const State stretched = fast_steps<kWrites>(start, other, lane);
    take_next_way();
    state = select_fields(suits, stretched, state);
    for (int step = 0; kWrites && step < block.steps; ++step) {
      for (int index = 0; index < kFields<Result>; ++index) {
        auto* const results = block.outputs[index].at(step, lane);
        store(select(suits, load(other.outputs[index].at(step, lane)), load(results)), results);
      }
    }
  }

  template <bool kWrites>
  std::uint32_t advance(State& state, const OwnBlock& block, int lane) const {
    if constexpr (HasFastPaths<Op>) {
      part_dtype(plan_.dtype()) == DType::float64
          ? take_fastest_path<kWrites, typename Op::WideFastPath>(state, block, lane)
          : take_fastest_path<kWrites, typename Op::NarrowFastPath>(state, block, lane);
      return 0;
    } else {
      return push_steps<kWrites>(state, block, lane);
    }
  }

  /// Leaves each lane's total in its carry.
  LASTBIT_OUTLINE void total_panel(std::int64_t index) {
    Panel panel(plan_, converter());
    cuts_.fill(panel, index);
    Loader loader(plan_, panel);
    State states[kStripGroups];
    std::fill_n(states, kStripGroups, Op::identity());
    for (std::int64_t first = 0; first < panel.steps(); first += loader.capacity()) {
      const OwnBlock block = loader.fetch(first, steps_from(first, loader, panel));
      for (int lane = 0; lane < panel.lanes(); lane += kLanes) {
        advance<false>(states[lane / kLanes], block, lane);
      }
    }
    for (int lane = 0; lane < panel.lanes(); lane += kLanes) {
      scatter(states[lane / kLanes], &carries_[cuts_.first_lane(index) + lane],
              panel.lanes() - lane);
    }
  }

  LASTBIT_OUTLINE void scan_panel(std::int64_t index, Writes writes, std::atomic<bool>* marks) {
    Panel panel(plan_, converter());
    cuts_.fill(panel, index);
    const std::int64_t first_lane = cuts_.first_lane(index);
    const int lanes = panel.lanes();
    const bool selects = writes == Writes::marked || writes == Writes::unmarked;
    int muted = 0;
    for (int lane = 0; selects && lane < lanes; ++lane) {
      if (marks[cuts_.row_of(first_lane + lane)] == (writes == Writes::marked)) continue;
      panel.mute(lane);
      ++muted;
    }
    if (muted == lanes) return;

    State states[kMostGroups];
    std::uint32_t declined[kMostGroups] = {};
    for (int lane = 0; lane < lanes; lane += kLanes) {
      states[lane / kLanes] =
          is_cut() ? gather(&carries_[first_lane + lane], lanes - lane) : Op::identity();
    }
    Loader loader(plan_, panel);
    for (std::int64_t first = 0; first < panel.steps(); first += loader.capacity()) {
      const OwnBlock block =
          loader.fetch(first, steps_from(first, loader, panel), writes != Writes::none);
      for (int lane = 0; lane < lanes; lane += kLanes) {
        declined[lane / kLanes] |= advance<true>(states[lane / kLanes], block, lane);
      }
      if (writes != Writes::none) loader.flush(first, block.steps);
    }
    for (int lane = 0; MayDecline<Op> && !selects && lane < lanes; lane += kLanes) {
      for (std::uint32_t bits = declined[lane / kLanes]; bits != 0; bits &= bits - 1) {
        const int own = lane + std::countr_zero(bits);
        if (own < lanes) has_declined_ = marks[cuts_.row_of(first_lane + own)] = true;
      }
    }
  }

  const Plan& plan_;
  cpu::ScanCuts cuts_;
  std::vector<Carry> carries_;
  std::atomic<bool> has_declined_ = false;
};

LASTBIT_END_LANES
