// The engine that deals each row out over all lanes, for the ops of math/row_op.h.
//
// A lane adds the 32 terms of a block, and then the 16 blocks of a chunk. The chunks, and at last
// the lanes, are merged pairwise.
#pragma once

#include <memory>
#include <vector>

#include "cpu/folds.h"
#include "cpu/line_loader.h"
#include "cpu/parallel.h"

LASTBIT_BEGIN_LANES

template <class Op>
class AlongRows {
 public:
  // The terms are left uninitialised for speed.
  AlongRows(const Op& op, const Plan& plan) : op_(op), plan_(plan), loader_(plan) {}

  /// Takes up to kStrip lines. Returns a bit for each that the op declined, and so left unwritten.
  LASTBIT_OUTLINE std::uint32_t run(std::span<const Line> lines) {
    if constexpr (HasOutput<Op>) {
      std::uint32_t declined = 0;
      for (std::size_t index = 0; index < lines.size(); ++index) {
        declined |= std::uint32_t{!try_write(lines[index])} << index;
      }
      return declined;
    } else {
      return reduce(lines);
    }
  }

 private:
  using Loader = LineLoader<Op, kResultChannels<Op>>;
  using Item = typename Loader::Item;
  using State = typename Op::State;
  using Guide = typename GuideOf<Op>::Fold;
  using Lead = LaneOf<typename Guide::State>;
  using Term = TermOf<Op>;
  using Summary = SummaryOf<Op>;

  static constexpr bool kHasOneInput = Loader::kInputs == 1;
  /// The unit of work for threads, which is summed by itself whatever their number.
  static constexpr std::int64_t kChunk = 16 * cpu::kTile;
  /// In longer rows, computing a term again is faster than reading it back from memory.
  static constexpr std::int64_t kLongestKept = 1 << 18;

  /// While a row is summed, the next is fetched for its first pass, if the cache can hold it. So is
  /// the memory that this row's results will go to.
  LASTBIT_INLINE void start(Loader& loader, const Line& line) const {
    if constexpr (!HasGuide<Op> && !HasOutput<Op>) return loader.start(line, kAhead, 0);
    const std::int64_t bytes = line.length * loader.input_size();
    const bool fits = bytes <= 64 * kAhead;
    loader.start(line, HasGuide<Op> && fits ? std::max(bytes, kAhead) : kAhead,
                 fits ? 0 : kAhead / 2);
  }

  /// Calls body(loader, chunk, first, end) for each chunk of a line that has several.
  template <class Body>
  LASTBIT_OUTLINE void for_each_chunk(const Line& line, const Body& body) const {
    cpu::parallel_for(divide_up(line.length, kChunk), kChunk, [&](std::int64_t chunk) {
      Loader loader(plan_);
      start(loader, line);
      body(loader, chunk, chunk * kChunk, std::min(line.length, (chunk + 1) * kChunk));
    });
  }

  /// Leaves the strip's states in `states`.
  template <class Pass>
  static LASTBIT_INLINE void fold(Loader& loader, std::int64_t first, std::int64_t end,
                                  const typename GuideOf<Pass>::Fold::State& guide,
                                  TermOf<Pass>* terms, typename Pass::State* states) {
    constexpr bool kIsSum = std::is_same_v<Pass, SumPass<Op>>;
    constexpr bool kPrefetchesOutput = kIsSum && HasOutput<Op>;
    if (first >= end) std::fill_n(states, kStripGroups, Pass::identity());
    for (std::int64_t at = first; at < end;) {
      const int count = Loader::count(at, end);
      const auto block = loader.template fetch<kChannels<typename Pass::Element>>(at, count);
      for (int group = 0; group < kStripGroups; ++group) {
        // GCC 12 would copy a const one through memory.
        typename Pass::Partial partial = add_steps<Pass, kIsSum, kPrefetchesOutput>(
            Pass::start(), block, group * kLanes, guide,
            terms != nullptr ? terms + at / kLanes + group : nullptr, kStripGroups);
        typename Pass::State sum = Pass::close(partial);
        if (at > first) sum = merged<Pass>(states[group], sum);
        states[group] = sum;
      }
      at += count;
    }
  }

  static LASTBIT_OUTLINE Lead guide_of(Loader& loader, std::int64_t first, std::int64_t end) {
    // The first peak is found faster by looking for it afterwards.
    using Pass = std::conditional_t<std::is_same_v<Guide, FirstPeak>, MaximumPass<NumberOf<Op>>,
                                    GuidePass<Op>>;
    if constexpr (PadsWithPeak<Op>) loader.pad_with(-kInfinity);
    typename Pass::State states[kStripGroups];
    fold<Pass>(loader, first, end, {}, nullptr, states);
    const auto found = merge_lanes<Pass>(merge_groups<Pass>(states));
    if constexpr (std::is_same_v<Guide, FirstPeak>) {
      return {found[0], gradient_at(found[0], loader, first, end)};
    } else {
      return found;
    }
  }

  /// It need not be aligned.
  static LASTBIT_INLINE Item item_at(const Item* place) {
    Item item;
    std::memcpy(&item, static_cast<const void*>(place), sizeof item);
    return item;
  }

  /// The second input at the first element that equals the peak.
  static LASTBIT_INLINE double gradient_at(double peak, Loader& loader, std::int64_t at,
                                           std::int64_t end) {
    for (int count = 0; at < end; at += count) {
      count = Loader::count(at, end);
      const auto block = loader.template fetch<1>(at, count);
      for (int slot = 0; slot < block.steps * kStrip; slot += kLanes) {
        if (!any(block.template get<NumberOf<Op>>(0, slot) == static_cast<Item>(peak))) continue;
        while (item_at(block.inputs[0].at(0, slot)) != peak) ++slot;
        return item_at(loader.fetch(at, count).inputs[1].at(0, slot));
      }
    }
    return 0;
  }

  LASTBIT_INLINE Lead guide_of(const Line& line) {
    if constexpr (HasGuide<Op>) {
      if (line.length <= kChunk) return guide_of(loader_, 0, line.length);
      std::vector<Lead> leads(divide_up(line.length, kChunk));
      for_each_chunk(line, [&](Loader& loader, std::int64_t chunk, std::int64_t first,
                               std::int64_t end) { leads[chunk] = guide_of(loader, first, end); });
      return merge_leads(leads);
    } else {
      return {};
    }
  }

  static LASTBIT_OUTLINE Lead merge_leads(const std::vector<Lead>& leads) {
    auto total = Guide::identity();
    for (const Lead& lead : leads) total = Guide::merge(total, spread(lead));
    return first_lanes(total);
  }

  static LASTBIT_INLINE typename Guide::State spread([[maybe_unused]] const Lead& lead) {
    if constexpr (HasGuide<Op>) {
      return in_every_lane<typename Guide::State>(lead);
    } else {
      return {};
    }
  }

  static LASTBIT_OUTLINE void sum_of(Loader& loader, std::int64_t first, std::int64_t end,
                                     const Lead& lead, Term* terms, State* states) {
    if constexpr (PadsWithPeak<Op>) loader.pad_with(lead[0]);
    fold<SumPass<Op>>(loader, first, end, spread(lead), terms, states);
  }

  LASTBIT_OUTLINE void sum_chunks(const Line& line, const Lead& lead, Term* terms,
                                  State* states) const {
    const std::int64_t chunks = divide_up(line.length, kChunk);
    const auto sums = std::make_unique_for_overwrite<State[]>(chunks * kStripGroups);
    for_each_chunk(line,
                   [&](Loader& loader, std::int64_t chunk, std::int64_t first, std::int64_t end) {
                     sum_of(loader, first, end, lead, terms, &sums[chunk * kStripGroups]);
                   });
    for (int group = 0; group < kStripGroups; ++group) {
      merge_pairwise<Op>(&sums[group], chunks, kStripGroups);
      states[group] = sums[group];
    }
  }

  /// The sum, with its lanes yet to be merged.
  LASTBIT_INLINE void sum_of(const Line& line, const Lead& lead, Term* terms, State& sum) {
    State strip[kStripGroups];
    State* const states = kStripGroups == 1 ? &sum : strip;
    if (line.length > kChunk) {
      sum_chunks(line, lead, terms, states);
    } else if constexpr (!HasGuide<Op> &&
                         sizeof(typename SumPass<Op>::Partial) <= 3 * sizeof(Real)) {
      // Beside so light a sum, a call would count in a short segment.
      fold<SumPass<Op>>(loader_, 0, line.length, {}, terms, states);
    } else {
      sum_of(loader_, 0, line.length, lead, terms, states);
    }
    if constexpr (kStripGroups > 1) sum = merge_groups<Op>(states);
  }

  /// A lane finishes each line.
  LASTBIT_INLINE std::uint32_t reduce(std::span<const Line> lines) {
    alignas(64) Item results[kResultChannels<Op>][kStrip] = {};
    std::uint32_t declined = 0;
    for (int done = 0, total = static_cast<int>(lines.size()); done < total; done += kLanes) {
      const int count = std::clamp(total - done, 1, kLanes);
      State sums[kLanes];
      double lengths[kLanes] = {};
      double leads[std::max<std::size_t>(Lead().size(), 1)][kLanes] = {};
      for (int lane = 0; lane < count; ++lane) {
        const Line& line = lines[done + lane];
        start(loader_, line);
        const Lead lead = guide_of(line);
        sum_of(line, lead, nullptr, sums[lane]);
        lengths[lane] = static_cast<double>(line.length);
        for (std::size_t field = 0; field < lead.size(); ++field) leads[field][lane] = lead[field];
      }
      typename Guide::State guide{};
      if constexpr (HasGuide<Op>) {
        guide = from_fields<typename Guide::State>(
            [&](int field) LASTBIT_LAMBDA { return load(leads[field]); });
      }
      const Summary result = op_.finish(guide, merge_lanes_of_each<Op>(sums, count), load(lengths));
      store_channels<Item>(result, loader_.output(0).size == 2,
                           [&](int index) LASTBIT_LAMBDA { return results[index] + done; });
      if constexpr (MayDecline<Op>) {
        declined |= (invalid_lanes(result) & (~0U >> (32 - count))) << done;
      }
    }
    for (int index = 0; index < kResultChannels<Op>; ++index) {
      cpu::scatter_results(converter(), loader_.output(index), lines, declined, results[index]);
    }
    return declined;
  }

  LASTBIT_INLINE Term* room_for_terms(std::int64_t length) {
    if (!ReusesTerms<Op> || length > kLongestKept) return nullptr;
    if (length <= cpu::kTile) return few_terms_;
    if (length > capacity_) {
      capacity_ = divide_up(length, kStrip) * kStrip;
      many_terms_ = std::make_unique_for_overwrite<Term[]>(capacity_ / kLanes);
    }
    return many_terms_.get();
  }

  LASTBIT_OUTLINE bool try_write(const Line& line) {
    start(loader_, line);
    const Lead lead = guide_of(line);
    Term* const terms = room_for_terms(line.length);
    State sum;
    sum_of(line, lead, terms, sum);
    const LaneOf<Summary> summary =
        first_lanes(op_.finish(spread(lead), in_every_lane<State>(merge_lanes<Op>(sum)),
                               static_cast<double>(line.length)));
    if (MayDecline<Op> && std::isnan(summary[0])) return false;
    if (kHasOneInput && std::ranges::any_of(summary, [](double x) { return std::isnan(x); })) {
      write_nan(line.length);
      return true;
    }
    if (line.length <= kChunk) {
      write(loader_, 0, line.length, lead, summary, terms);
      return true;
    }
    for_each_chunk(line, [&](Loader& loader, std::int64_t, std::int64_t first, std::int64_t end) {
      write(loader, first, end, lead, summary, terms);
    });
    return true;
  }

  LASTBIT_OUTLINE void write_nan(std::int64_t length) {
    for (std::int64_t at = 0; at < length;) {
      const int count = Loader::count(at, length);
      const auto block = loader_.template fetch<0>(at, count);
      for (int slot = 0; slot < block.steps * kStrip; slot += kLanes)
        block.put(0, slot, Real(kNaN));
      loader_.flush(at, count);
      at += count;
    }
  }

  LASTBIT_OUTLINE void write(Loader& loader, std::int64_t at, std::int64_t end, const Lead& lead,
                             const LaneOf<Summary>& lane, const Term* terms) const {
    // The compiler can keep these copies in registers, since no store can alias them.
    const Op op = op_;
    const auto guide = spread(lead);
    const auto summary = in_every_lane<Summary>(lane);
    for (int count = 0; at < end; at += count) {
      count = Loader::count(at, end);
      const auto block = loader.fetch(at, count);
      for (int group = 0; group < kStripGroups; ++group) {
        write_steps<MayDecline<Op> || kHasOneInput>(
            op, block, group * kLanes, guide, summary,
            terms != nullptr ? terms + at / kLanes + group : nullptr, kStripGroups);
      }
      loader.flush(at, count);
    }
  }

  const Op op_;
  const Plan& plan_;
  std::unique_ptr<Term[]> many_terms_;
  std::int64_t capacity_ = 0;
  Loader loader_;
  Term few_terms_[ReusesTerms<Op> ? cpu::kTile / kLanes : 1];
};

LASTBIT_END_LANES
