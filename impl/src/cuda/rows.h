// The kernel bodies for the ops of math/row_op.h.
#pragma once

#include "cuda/pack.h"
#include "cuda/team.h"
#include "math/row_op.h"

LASTBIT_BEGIN_LANES

/// A GPU has no limit on the terms of a Partial, which must therefore be a State.
template <class Op>
LASTBIT_INLINE typename Op::State add_term(const typename Op::State& state,
                                           const typename GuideOf<Op>::Fold::State& guide,
                                           const typename Op::Element& x, const TermOf<Op>& term) {
  if constexpr (HasPartial<Op>) {
    return Op::add(state, guide, x, term);
  } else {
    return Op::merge(state, term);
  }
}

template <class Op, class Team>
LASTBIT_INLINE void store_row_result(Team& team, const Access& access, std::int64_t row,
                                     const SummaryOf<Op>& result) {
  team.each_thread([&](int thread) {
    if (thread == 0) Pack<Op>::store_result(access, row, result);
  });
}

/// A team takes a row that fits its registers, kPacks to a thread, and so reads it only once.
template <class Op, int kPacks>
struct ResidentRowsBody {
  using Items = Pack<Op>;
  using Guide = typename GuideOf<Op>::Fold;
  using State = typename Op::State;
  using Term = TermOf<Op>;

  /// The compiler drops whichever of the two the op's output() does not read.
  struct Held {
    Items packs[kPacks];
    Term terms[kPacks][Items::kItems];
  };

  Access access;
  Op op;

  template <class Team>
  LASTBIT_INLINE void operator()(Team& team, std::int64_t row) const {
    const std::int64_t length = access.steps.count;
    Registers<Team, Held> held;
    const auto each_held = [&](int thread, auto visit) {
      LASTBIT_UNROLL
      for (int pack = 0; pack < kPacks; ++pack) {
        visit(held[thread].packs[pack], held[thread].terms[pack],
              (pack * Team::kSize + thread) * Items::kItems);
      }
    };
    team.each_thread([&](int thread) {
      each_held(thread,
                [&](Items& pack, Term*, int first) { pack.load(access, row, first, length); });
    });

    typename Guide::State guide{};
    if constexpr (HasGuide<Op>) {
      guide = merge_threads<Guide>(team, [&](int thread) {
        auto state = Guide::identity();
        each_held(thread, [&](const Items& pack, Term*, int) {
          pack.for_each([&](int, const auto& x) { state = Guide::push(state, x); });
        });
        return state;
      });
    }
    const State sum = merge_threads<Op>(team, [&](int thread) {
      State state = Op::identity();
      each_held(thread, [&](const Items& pack, Term* terms, int) {
        pack.for_each([&](int item, const auto& x) {
          terms[item] = term_of<Op>(guide, x);
          state = add_term<Op>(state, guide, x, terms[item]);
        });
      });
      return state;
    });

    const auto summary = op.finish(guide, sum, static_cast<double>(length));
    if constexpr (HasOutput<Op>) {
      team.each_thread([&](int thread) {
        each_held(thread, [&](const Items& pack, [[maybe_unused]] const Term* terms, int first) {
          pack.store(access, row, first, [&]([[maybe_unused]] int item, const auto& x) {
            if constexpr (ReusesTerms<Op>) {
              return op.output(summary, x, terms[item]);
            } else {
              return op.output(summary, x);
            }
          });
        });
      });
    } else {
      store_row_result<Op>(team, access, row, summary);
    }
  }
};

/// Calls visit(pack, its first step) for each of a thread's packs in a span.
template <class Op, class Team, class Visit>
LASTBIT_INLINE void each_pack(const Access& access, const Spans::Span& span, int thread,
                              Visit visit) {
  constexpr int kItems = Pack<Op>::kItems;
  LASTBIT_KEEP_LOOP
  for (std::int64_t first = span.first + thread * kItems; first < span.end;
       first += Team::kSize * kItems) {
    Pack<Op> pack;
    pack.load(access, span.row, first, span.end);
    visit(pack, first);
  }
}

/// The span's elements, pushed into a Fold's state, for the whole team.
template <class Op, class Fold, class Team, class Push>
LASTBIT_INLINE typename Fold::State fold_span(Team& team, const Access& access,
                                              const Spans::Span& span, Push push) {
  return merge_threads<Fold>(team, [&](int thread) {
    auto state = Fold::identity();
    each_pack<Op, Team>(access, span, thread, [&](const Pack<Op>& pack, std::int64_t) {
      pack.for_each([&](int, const auto& x) { state = push(state, x); });
    });
    return state;
  });
}

/// Writes the results of a span's elements, or the one result of its row.
template <class Op, class Team>
LASTBIT_INLINE void write_span(Team& team, const Op& op, const Access& access,
                               const Spans::Span& span,
                               const typename GuideOf<Op>::Fold::State& guide,
                               const SummaryOf<Op>& summary) {
  if constexpr (HasOutput<Op>) {
    team.each_thread([&](int thread) {
      each_pack<Op, Team>(access, span, thread, [&](const Pack<Op>& pack, std::int64_t first) {
        pack.store(access, span.row, first,
                   [&](int, const auto& x) { return output_of(op, summary, guide, x); });
      });
    });
  } else {
    store_row_result<Op>(team, access, span.row, summary);
  }
}

enum class RowPass : std::uint8_t { all, guide, sum, output };

/// A team takes a span of a row, and reads it once for each pass. With one span to a row, one
/// launch makes all passes. Otherwise each has its own, and leaves a partial state for each span.
template <class Op>
struct StreamRowsBody {
  using Guide = typename GuideOf<Op>::Fold;
  using State = typename Op::State;
  static constexpr bool kNeedsAllRegisters = !SuitsBlocks<Op>;

  Access access;
  Spans spans;
  Op op{};
  RowPass pass = RowPass::all;
  /// Indexed by item. MergeSpansBody leaves each row's total at the row's index.
  typename Guide::State* guides = nullptr;
  State* sums = nullptr;

  template <class Team>
  LASTBIT_INLINE void operator()(Team& team, std::int64_t item) const {
    const Spans::Span span = spans.of(item);
    // Makes this pass, or fetches its total from the launch that did.
    const auto fold = [&]<class Fold>(RowPass own, Fold, typename Fold::State* partials,
                                      auto push) {
      if (pass > own) return partials[span.row];
      const auto total = fold_span<Op, Fold>(team, access, span, push);
      team.each_thread([&](int thread) {
        if (pass == own && thread == 0) partials[item] = total;
      });
      return total;
    };

    typename Guide::State guide{};
    if constexpr (HasGuide<Op>) {
      guide = fold(RowPass::guide, Guide(), guides,
                   [](const auto& state, const auto& x) { return Guide::push(state, x); });
      if (pass == RowPass::guide) return;
    }
    const State sum = fold(RowPass::sum, op, sums, [&](const State& state, const auto& x) {
      return add_term<Op>(state, guide, x, term_of<Op>(guide, x));
    });
    if (pass == RowPass::sum) return;
    write_span(team, op, access, span, guide,
               op.finish(guide, sum, static_cast<double>(access.steps.count)));
  }
};

/// Merges `count` states that lie `stride` apart, in a fixed order, into the first of them.
template <class Fold, class Team>
LASTBIT_INLINE void merge_partials(Team& team, typename Fold::State* partials, std::int64_t stride,
                                   std::int64_t count) {
  const auto total = merge_threads<Fold>(team, [&](int thread) {
    auto state = Fold::identity();
    for (std::int64_t index = thread; index < count; index += Team::kSize) {
      state = Fold::merge(state, partials[index * stride]);
    }
    return state;
  });
  team.each_thread([&](int thread) {
    if (thread == 0) partials[0] = total;
  });
}

/// A team merges the partial states of one row.
template <class Fold>
struct MergeSpansBody {
  static constexpr bool kNeedsAllRegisters = true;

  Spans spans;
  typename Fold::State* partials;

  template <class Team>
  LASTBIT_INLINE void operator()(Team& team, std::int64_t row) const {
    merge_partials<Fold>(team, partials + row, spans.rows, spans.per_row);
  }
};

LASTBIT_END_LANES
