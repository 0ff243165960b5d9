// Gives each row to the engine that suits its layout, and those that a quick form declines to the
// general form. The order of every sum depends on the shape and strides alone.
#pragma once

#include "cpu/across_rows.h"
#include "cpu/along_rows.h"
#include "cpu/exact_sums.h"
#include "cpu/segments.h"

LASTBIT_BEGIN_LANES

/// Merging the lanes of a dealt row costs about as much as this many of its elements.
inline constexpr std::int64_t kShortRow = 96;

/// Whether to give each of these rows a lane, or deal each out over all lanes.
inline bool has_lane_per_row(const Plan& plan, std::int64_t rows, std::int64_t length) {
  if (rows < kStrip / 4) return false;
  return length <= kShortRow || (plan.rows_are_interleaved() && rows >= kStrip / 2);
}

/// The lines whose bits are set.
inline std::vector<Line> declined_of(std::span<const Line> lines, std::uint32_t bits) {
  std::vector<Line> declined;
  for (; bits != 0; bits &= bits - 1) declined.push_back(lines[std::countr_zero(bits)]);
  return declined;
}

template <class General, class Quick>
struct Rows {
  const General& general;
  const Quick& quick;

  void run(const Plan& plan) const {
    const std::int64_t rows = plan.rows.count();
    const std::int64_t length = plan.steps.count();
    // A reduction merges the lanes of many rows at once, which is cheap enough for shorter ones.
    const bool fills_strips = !HasOutput<Quick> && length >= kStrip && !plan.rows_are_interleaved();
    if (!fills_strips && has_lane_per_row(plan, rows, length)) {
      // Long formulas gain more from keeping a short row's terms than from reading wide stretches.
      constexpr int kWidest = AcrossRows<Quick>::kWidest;
      const cpu::PanelCuts cuts(
          plan, kWidest > cpu::kMostLanes ? kWidest : cpu::lanes_per_panel(plan, length));
      return cpu::parallel_for(cuts.count(), cuts.width() * (length + 1), [&](std::int64_t index) {
        Panel panel(plan, converter());
        panel.add_rows(cuts.first_row(index), cuts.lanes(index), length);
        run_panel(plan, panel);
      });
    }
    // Long rows are shared out in chunks, but a few to a task still save on setting up.
    const auto batch =
        std::clamp<std::int64_t>(2 * cpu::kTaskElements / (length + 1) + 1, 1, kStrip);
    cpu::parallel_for(divide_up(rows, batch), batch * (length + kStrip), [&](std::int64_t task) {
      Line lines[kStrip];
      const std::int64_t count = std::min(batch, rows - task * batch);
      for (int i = 0; i < count; ++i) lines[i] = Line::of_row(plan, task * batch + i);
      run_lines(plan, std::span(lines, count));
    });
  }

  void run_segments(const Plan& plan) const {
    cpu::for_each_segment(
        plan, converter(),
        {[&](Panel& panel) { run_panel(plan, panel); },
         [&](std::span<const Line> lines) { run_lines(plan, lines); },
         [&](const Plan& one) { run(one); },
         HasOutput<Quick> && kFields<typename Quick::State> > 2 ? kShortRow + 1 : kStrip});
  }

 private:
  LASTBIT_OUTLINE void run_panel(const Plan& plan, Panel& panel) const {
    redo(plan, AcrossRows<Quick>(quick, plan, panel).run());
  }

  LASTBIT_OUTLINE void run_lines(const Plan& plan, std::span<const Line> lines) const {
    redo(plan, declined_of(lines, AlongRows<Quick>(quick, plan).run(lines)));
  }

  void redo(const Plan& plan, std::span<const Line> lines) const {
    if constexpr (MayDecline<Quick>) {
      if (lines.empty()) return;
      const std::int64_t longest = std::ranges::max(lines, {}, &Line::length).length;
      const bool is_across = has_lane_per_row(plan, std::ssize(lines), longest);
      const std::size_t batch = is_across ? cpu::lanes_per_panel(plan, longest) : kStrip;
      for (std::size_t done = 0; done < lines.size(); done += batch) {
        const auto some = lines.subspan(done, std::min(batch, lines.size() - done));
        if (!is_across) {
          sum_again(plan, declined_of(some, AlongRows<General>(general, plan).run(some)));
          continue;
        }
        Panel panel(plan, converter());
        for (const Line& line : some) panel.add_lane(line.length) = line.start;
        sum_again(plan, AcrossRows<General>(general, plan, panel).run());
      }
    }
  }

  /// Only a sum's general form may decline rows too.
  void sum_again(const Plan& plan, std::span<const Line> lines) const {
    if constexpr (MayDecline<General>)
      cpu::sum_exactly(plan, converter(), general.summation, lines);
  }
};

LASTBIT_END_LANES
