// Chooses the kernel bodies and teams for a plan. The choice sees the shape and strides alone,
// never the GPU, so results are the same bits from run to run. The Launcher is a GPU's or the
// emulator's:
//
//   launch<kTeamSize>(items, body)     runs body(team, item) for each item, after earlier launches
//   scratch<T>(count)                  memory that lasts for the launches made while it is held
#pragma once

#include <algorithm>

#include "cuda/map.h"
#include "cuda/rows.h"
#include "cuda/scan.h"

LASTBIT_BEGIN_LANES

/// With kKeepsRows false, every pass reads its row again, as a naive kernel does.
template <class Launcher, bool kKeepsRows = true>
class CudaEngines {
 public:
  CudaEngines(const Plan& plan, const Launcher& launcher)
      : launcher_(launcher),
        access_(cuda::make_access(plan)),
        rows_(plan.rows.count()),
        length_(plan.steps.count()),
        // Neighbouring threads then read neighbouring addresses.
        has_thread_per_row_(plan.rows_are_interleaved() && rows_ >= kWarp) {}

  template <class Op>
  void map(Op /*op*/) const {
    launch<1>(divide_up(length_, kItems<Op>), MapBody<Op>{access_});
  }

  template <class Op>
  void rows(Op /*op*/) const {
    if constexpr (kKeepsRows) {
      // More would spill registers, or gain nothing for an op that makes a single pass.
      constexpr bool kIsBulky = ReusesTerms<Op> && sizeof(typename Op::State) > sizeof(double);
      constexpr int kPacks = !HasGuide<Op> ? 1 : kIsBulky ? 2 : 4;
      if (try_resident<Op, 1, kTinyRow / kItems<Op>>()) return;
      if (!has_thread_per_row_ &&
          (try_resident<Op, kWarp, kPacks>() || try_resident<Op, kBlock, kPacks>())) {
        return;
      }
    }
    if (has_thread_per_row_ || length_ <= kTinyRow) return stream_rows<Op, 1>();
    stream_rows<Op, kBlock>();
  }

  template <class Op>
  void scan(Op /*op*/) const {
    if (has_thread_per_row_ || length_ <= kTinyRow) return scan_rows<Op, 1>();
    if (length_ <= 4 * kWarp * kItems<Op>) return scan_rows<Op, kWarp>();
    scan_rows<Op, kBlock>();
  }

 private:
  static constexpr int kTinyRow = 8;
  /// About as many threads as the largest GPUs hold at once.
  static constexpr std::int64_t kEnoughThreads = 1 << 18;

  template <class Op>
  static constexpr int kItems = Pack<typename Op::Element>::kItems;

  template <int kTeamSize, class Body>
  void launch(std::int64_t items, const Body& body) const {
    launcher_.template launch<kTeamSize>(items, body);
  }

  /// Cuts rows only as far as it takes to fill a GPU, and leaves each thread several packs.
  template <class Op, int kTeamSize>
  [[nodiscard]] Spans cut() const {
    constexpr std::int64_t kTile = kTeamSize * kItems<Op>;
    const std::int64_t wanted = divide_up(kEnoughThreads / kTeamSize, rows_);
    const std::int64_t tiles = std::max<std::int64_t>(divide_up(length_, wanted * kTile), 8);
    return {rows_, length_, std::max<std::int64_t>(divide_up(length_, tiles * kTile), 1),
            tiles * kTile};
  }

  template <class Op, int kTeamSize, int kPacks>
  [[nodiscard]] bool try_resident() const {
    if (length_ > kTeamSize * kPacks * kItems<Op>) return false;
    launch<kTeamSize>(rows_, ResidentRowsBody<Op, kPacks>{access_});
    return true;
  }

  template <class Op, int kTeamSize>
  void stream_rows() const {
    using Guide = typename GuideOf<Op>::Fold;
    const Spans spans = cut<Op, kTeamSize>();
    if (spans.per_row == 1) return launch<kTeamSize>(rows_, StreamRowsBody<Op>{access_, spans});

    const std::int64_t items = rows_ * spans.per_row;
    const auto guides = launcher_.template scratch<typename Guide::State>(items);
    const auto sums = launcher_.template scratch<typename Op::State>(items);
    const auto make_pass = [&](RowPass pass, std::int64_t count) {
      launch<kTeamSize>(count, StreamRowsBody<Op>{access_, spans, pass, guides.get(), sums.get()});
    };
    if constexpr (HasGuide<Op>) {
      make_pass(RowPass::guide, items);
      launch<kWarp>(rows_, MergeSpansBody<Guide>{spans, guides.get()});
    }
    make_pass(RowPass::sum, items);
    launch<kWarp>(rows_, MergeSpansBody<Op>{spans, sums.get()});
    make_pass(RowPass::output, HasOutput<Op> ? items : rows_);
  }

  template <class Op, int kTeamSize>
  void scan_rows() const {
    const Spans spans = cut<Op, kTeamSize>();
    if (spans.per_row == 1) return launch<kTeamSize>(rows_, ScanBody<Op>{access_, spans});

    const std::int64_t items = rows_ * spans.per_row;
    const auto carries = launcher_.template scratch<typename Op::State>(items);
    launch<kTeamSize>(items, ScanBody<Op>{access_, spans, true, carries.get()});
    launch<kWarp>(rows_, ChainSpansBody<Op>{spans, carries.get()});
    launch<kTeamSize>(items, ScanBody<Op>{access_, spans, false, carries.get()});
  }

  Launcher launcher_;
  Access access_;
  std::int64_t rows_;
  std::int64_t length_;
  bool has_thread_per_row_;
};

LASTBIT_END_LANES
