#include "cpu/exact_sums.h"

#include <vector>

#include "cpu/parallel.h"
#include "math/exact_sum.h"
#include "math/tracked_sum.h"

namespace lastbit::cpu {
namespace {

using scalar::ExactSum;

// The elements that a thread takes at a time.
constexpr std::int64_t kPiece = 1 << 16;

double stored(double x) { return std::isnan(x) ? scalar::kNaN : x; }

// Calls visit(tile, first, count) for the elements of one piece of a line.
void for_each_tile(const Plan& plan, const Converter& converter, const Line& line,
                   std::int64_t piece, const auto& visit) {
  const Channel input = Channel::input(plan, 0);
  const std::int64_t end = std::min(line.length, (piece + 1) * kPiece);
  alignas(64) double tile[kTile];
  for (std::int64_t first = piece * kPiece; first < end; first += kTile) {
    const auto count = static_cast<int>(std::min<std::int64_t>(end - first, kTile));
    gather(plan, converter, input, line, first, count, tile);
    visit(tile, first, count);
  }
}

ExactSum sum_piece(const Plan& plan, const Converter& converter, const Line& line,
                   std::int64_t piece) {
  ExactSum sum;
  for_each_tile(plan, converter, line, piece, [&](const double* tile, std::int64_t, int count) {
    sum.add_all(count, [&](int i) { return tile[i]; });
  });
  return sum;
}

// Entry i is the sum of the first i + 1 pieces.
std::vector<ExactSum> sum_pieces(const Plan& plan, const Converter& converter, const Line& line,
                                 std::int64_t count) {
  std::vector<ExactSum> sums(count);
  parallel_for(count, kPiece,
               [&](std::int64_t piece) { sums[piece] = sum_piece(plan, converter, line, piece); });
  for (std::int64_t piece = 1; piece < count; ++piece) sums[piece].add(sums[piece - 1]);
  return sums;
}

// A tracked sum gives the results that it can vouch for. For any other, the exact sum catches up,
// and the tracked one starts again from there.
void scan_tile(ExactSum& exact, const double* terms, int count, double* sums) {
  using Tracked = scalar::TrackedSum<true>;
  int taken = 0;
  const auto catch_up = [&](int end) -> Tracked::State {
    exact.add_all(end - taken, [first = terms + taken](int i) { return first[i]; });
    taken = end;
    const scalar::Twofold sum = exact.twofold();
    return {sum, std::abs(sum.hi) * 0x1p-25};
  };
  Tracked::State state = catch_up(0);
  for (int i = 0; i < count; ++i) {
    state = Tracked::push(state, terms[i]);
    sums[i] = Tracked::value(state);
    // This is margin() without its FMA, which portable code would call a library for.
    if (std::abs(sums[i]) >= 4 * state.slack) continue;
    state = catch_up(i + 1);
    sums[i] = stored(state.sum.hi);
  }
  catch_up(count);
}

}  // namespace

void sum_exactly(const Plan& plan, const Converter& converter, const Summation& summation,
                 std::span<const Line> lines) {
  for (std::size_t done = 0; done < lines.size(); done += kStrip) {
    const auto some = lines.subspan(done, std::min<std::size_t>(kStrip, lines.size() - done));
    double results[kStrip] = {};
    for (std::size_t index = 0; index < some.size(); ++index) {
      const Line& line = some[index];
      const std::int64_t pieces = divide_up(line.length, kPiece);
      ExactSum sum = pieces > 1 ? sum_pieces(plan, converter, line, pieces).back()
                                : sum_piece(plan, converter, line, 0);
      results[index] = stored(summation.result(sum, static_cast<double>(line.length)));
    }
    scatter_results(converter, Channel::output(plan, 0), some, 0, results);
  }
}

void scan_exactly(const Plan& plan, const Converter& converter, const Line& line) {
  const Channel output = Channel::output(plan, 0);
  const std::int64_t pieces = divide_up(line.length, kPiece);
  const std::vector<ExactSum> before = sum_pieces(plan, converter, line, pieces - 1);
  parallel_for(pieces, kPiece, [&](std::int64_t piece) {
    ExactSum sum = piece > 0 ? before[piece - 1] : ExactSum();
    for_each_tile(plan, converter, line, piece,
                  [&](const double* tile, std::int64_t first, int count) {
                    alignas(64) double sums[kTile];
                    scan_tile(sum, tile, count, sums);
                    scatter(plan, converter, output, line, first, count, sums);
                  });
  });
}

}  // namespace lastbit::cpu
