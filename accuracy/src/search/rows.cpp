// An evolutionary search over rows. Rows of one length and direction form an island, since a kernel
// takes one path for them all.
#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <tuple>

#include "inputs/families/families.h"
#include "inputs/suite.h"
#include "search/probe.h"

namespace lastbit::accuracy {
namespace {

constexpr std::size_t kBatchElements = 1 << 13;
constexpr std::size_t kElite = 8;
// MPFR must grade the winner, and the shrinker many versions of it.
constexpr std::size_t kLongestRow = 1 << 17;
// The share of the search that goes to drawing rows from the families.
constexpr double kSeedingShare = 0.2;

struct Row {
  /// The real parts of each input, each followed by its imaginary parts if it has them.
  std::vector<std::vector<double>> channels;
  double score;
};

/// A length, whether the rows are columns, and the reduction of a segment op.
using IslandKey = std::tuple<std::size_t, bool, std::string>;
/// From the worst error down.
using Island = std::vector<Row>;

template <class AnyBatch>
auto channels_of(AnyBatch& batch) {
  std::vector<decltype(&batch.inputs[0].real)> channels;
  for (auto& input : batch.inputs) {
    channels.push_back(&input.real);
    if (input.is_complex) channels.push_back(&input.imag);
  }
  return channels;
}

// A case's rows, or nothing if it has none to offer. A loss's elements are rows of their own, and
// of segments only those that are as long as the longest are taken.
std::optional<Batch> rows_of(const TestCase& test) {
  oracle::Problem problem = problem_of(test, test.program.nodes[0], test.inputs[0].dtype);
  problem.attributes["reduction"] = "none";
  const oracle::Solution layout = oracle::lay_out(problem);
  const oracle::Rows& rows = layout.rows;
  std::size_t length = 0;
  for (std::size_t row = 0; row < rows.count(); ++row) length = std::max(length, rows.length(row));
  if (length == 0 || length > kLongestRow) return {};

  const bool is_along_first =
      problem.get<std::int64_t>("axis") == 0 || problem.get<Shape>("dim") == Shape{0};
  Batch batch{{}, is_along_first && rows.shape().size() == 2};
  batch.reduce = problem.get<std::string>("reduce").value_or(batch.reduce);
  for (const oracle::Array& input : oracle::spread(std::move(problem.inputs), layout)) {
    oracle::Array& gathered = batch.inputs.emplace_back(
        oracle::Array{{0, std::int64_t(length)}, {}, {}, input.is_complex});
    for (std::size_t row = 0; row < rows.count(); ++row) {
      if (rows.length(row) < length) continue;
      ++gathered.shape[0];
      for (std::size_t i = 0; i < length; ++i) {
        gathered.real.push_back(input.real[rows.index(row, i)]);
        if (input.is_complex) gathered.imag.push_back(input.imag[rows.index(row, i)]);
      }
    }
  }
  return batch;
}

// Small changes climb towards a worse rounding. The others build what makes errors add up: many
// equal terms, whose roundings all lean one way, or a term far below the peak.
void mutate(std::span<double> values, const Format& format, Random& random) {
  const auto any = [&]() -> double& { return values[random.below(std::ssize(values))]; };
  const auto step = [&] { return random.sign() * random.magnitude(-format.precision, 3); };
  const auto nudge = [&](double& x, int octaves) {
    if (std::isfinite(x)) x += random.sign() * ulp(x, format) * random.magnitude(0, octaves);
  };
  const auto change_all_but_peak = [&](const auto& change) {
    const double* peak = &*std::ranges::max_element(values);
    for (double& x : values) x = &x == peak ? x : change(x);
  };
  switch (random.below(10)) {
    case 0:
    case 1: {
      const auto octaves = int(random.below(format.precision));
      return nudge(any(), octaves);
    }
    case 2:
      return nudge(*std::ranges::max_element(values), int(random.below(format.precision)));
    case 3:
      any() += step();
      return;
    case 4:
      any() = random.one_in(2) ? any() : random.sign() * random.magnitude(-20, 8);
      return;
    case 5:
      any() = std::ranges::max(values) - random.uniform(0, underflow_depth(format));
      return;
    case 6:
      return change_all_but_peak([value = any()](double) { return value; });
    case 7:
      return change_all_but_peak([shift = step()](double x) { return x + shift; });
    case 8:
      for (const double shift = step(); double& x : values) x += shift;
      return;
    default:
      return std::swap(random.one_in(2) ? values[0] : any(), *std::ranges::max_element(values));
  }
}

class Evolution {
 public:
  Evolution(Probe& probe, Random& random)
      : probe_(probe),
        random_(random),
        request_(probe.request()),
        families_(families(request_.op, request_.dtypes.input)) {
    std::erase_if(families_, [](const Family* family) { return family->is_costly; });
  }

  [[nodiscard]] bool has_islands() const { return !islands_.empty(); }

  /// Tries a fresh case from the next family.
  void seed() {
    const Family& family = *families_[seeded_++ % families_.size()];
    const std::int64_t index = random_.below(case_count(request_.op, family, Profile::quick));
    const std::uint64_t seed = random_.bits();
    const auto batch =
        rows_of(make_test_case(request_.op, request_.dtypes.input, family.name, seed, index));
    if (batch) select(*batch);
  }

  /// Tries a batch of mutants from one island: the worst with a chance of 1/3, and so on down.
  void breed() {
    std::vector<const std::pair<const IslandKey, Island>*> ranking;
    ranking.reserve(islands_.size());
    for (const auto& entry : islands_) ranking.push_back(&entry);
    std::ranges::stable_sort(ranking, std::greater(),
                             [](auto* entry) { return entry->second[0].score; });
    std::size_t rank = 0;
    while (rank + 1 < ranking.size() && !random_.one_in(3)) ++rank;
    const auto& [key, island] = *ranking[rank];
    const auto& [length, is_transposed, reduce] = key;

    // A kernel may treat a few columns otherwise than many, so there are always some.
    const std::size_t rows = std::max<std::size_t>(kBatchElements / length, is_transposed ? 32 : 1);
    const oracle::Array empty{
        {std::int64_t(rows), std::int64_t(length)}, {}, {}, is_complex(request_.dtypes.input)};
    Batch batch{std::vector(arguments(request_.op).inputs.size(), empty), is_transposed, reduce};
    const std::vector<std::vector<double>*> channels = channels_of(batch);
    for (std::size_t row = 0; row < rows; ++row) {
      const Row& parent = island[random_.below(std::ssize(island))];
      for (std::size_t i = 0; i < channels.size(); ++i) {
        channels[i]->insert(channels[i]->end(), parent.channels[i].begin(),
                            parent.channels[i].end());
      }
      const Format format = format_of(request_.dtypes.input);
      do {
        const std::size_t channel = random_.below(std::ssize(channels));
        const auto values = std::span(*channels[channel]).last(length);
        mutate(values, format, random_);
        for (std::size_t i = 0; i < values.size(); ++i) {
          if (values[i] != parent.channels[channel][i]) values[i] = round_to(values[i], format);
        }
      } while (random_.one_in(3));
    }
    select(batch);
  }

 private:
  void select(const Batch& batch) {
    const std::vector<double>& scores = probe_.score(batch);
    const auto length = static_cast<std::ptrdiff_t>(batch.length());
    Island& island = islands_[{length, batch.is_transposed, batch.reduce}];
    for (std::ptrdiff_t row = 0; row < std::ssize(scores); ++row) {
      const double score = scores[row];
      const auto place = std::ranges::lower_bound(island, score, std::greater(), &Row::score);
      // Equal scores are mostly copies, which would crowd out the rest.
      if (place == island.end() ? island.size() == kElite : place->score == score) continue;
      Row kept{{}, score};
      for (const std::vector<double>* channel : channels_of(batch)) {
        const auto first = channel->begin() + row * length;
        kept.channels.emplace_back(first, first + length);
      }
      island.insert(place, std::move(kept));
      if (island.size() > kElite) island.pop_back();
    }
  }

  Probe& probe_;
  Random& random_;
  const SearchRequest& request_;
  std::vector<const Family*> families_;
  std::size_t seeded_ = 0;
  std::map<IslandKey, Island> islands_;
};

}  // namespace

void search_rows(Probe& probe, Random& random) {
  Evolution evolution(probe, random);
  while (!probe.is_over()) {
    const bool seeds = !probe.request().is_guided || !evolution.has_islands() ||
                       probe.progress() < kSeedingShare || random.one_in(16);
    seeds ? evolution.seed() : evolution.breed();
  }
}

}  // namespace lastbit::accuracy
