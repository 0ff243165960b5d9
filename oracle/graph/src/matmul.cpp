// A product of matrices of cells, from a few float64 products of their parts.
#include <cblas.h>

#include <array>
#include <mutex>

#include "folds.h"
#include "steps.h"

namespace lastbit::oracle::graph {
namespace {

constexpr std::size_t kTile = 512;
constexpr std::size_t kDepth = 256;

// The tiles are shared among our own threads, and OpenBLAS's would only spin beside them.
class SerialBlas {
 public:
  SerialBlas() { openblas_set_num_threads(1); }
  ~SerialBlas() { openblas_set_num_threads(threads_); }
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;

 private:
  static inline std::mutex mutex_;
  std::scoped_lock<std::mutex> lock_{mutex_};
  int threads_ = openblas_get_num_threads();
};

// What the noise needs to know of a row of one factor, since single terms are never seen.
struct Line {
  Repetition repetition;
  double magnitude = 0;
  double largest = 0;
  double absorbed = 0;
  std::uint32_t flags = 0;
  bool has_radius = false;
};

// A block of one factor, with each part of its cells as a matrix.
struct Factor {
  const Tensor& tensor;
  std::size_t first_line;
  std::vector<Line> lines;
  std::vector<double> mid{}, size{}, radius{}, variance{}, aligned{}, shared{}, derived{};
  bool has_radius = false;
  bool has_variance = false;
  bool has_shared = false;

  void load(std::size_t first, std::size_t depth, double unit) {
    const std::size_t k = tensor.row_length();
    for (auto* part : {&mid, &size}) part->resize(lines.size() * depth);
    if (!tensor.is_exact()) {
      for (auto* part : {&radius, &variance, &aligned, &shared}) part->resize(mid.size());
    }
    has_radius = has_variance = has_shared = false;
    std::vector<Cell> scratch;
    for (std::size_t row = 0; row < lines.size(); ++row) {
      const auto cells = tensor.read((first_line + row) * k + first, depth, scratch);
      load_values(cells, row, 2 * unit * static_cast<double>(k), 2 * unit);
      if (!tensor.is_exact()) load_errors(cells, row);
    }
  }

  // The spacings are those of an accumulator that holds all the terms, and the largest alone.
  void load_values(std::span<const Cell> cells, std::size_t row, double sum_spacing,
                   double spacing) {
    Line line = lines[row];
    for (std::size_t at = row * cells.size(); const Cell& x : cells) {
      const double magnitude = std::fabs(x.mid);
      mid[at] = x.mid;
      size[at++] = magnitude;
      line.repetition.add(x.mid, sum_spacing * magnitude);
      line.magnitude += magnitude;
      line.largest = std::max(line.largest, magnitude);
      line.absorbed += magnitude < spacing * line.largest ? magnitude : 0;
    }
    lines[row] = line;
  }

  void load_errors(std::span<const Cell> cells, std::size_t row) {
    Cell any = exactly(0);
    for (std::size_t at = row * cells.size(); const Cell& x : cells) {
      radius[at] = x.radius;
      variance[at] = x.variance;
      aligned[at] = aligned_error(x);
      shared[at++] = x.shared;
      any = {0, any.radius + x.radius, any.variance + x.variance, any.shared + std::fabs(x.shared),
             any.flags | x.flags};
    }
    lines[row].flags |= any.flags;
    lines[row].has_radius |= any.radius != 0;
    has_radius |= any.radius != 0;
    has_variance |= any.variance != 0;
    has_shared |= any.shared != 0;
  }

  const std::vector<double>& squares() {
    derived.resize(mid.size());
    std::ranges::transform(mid, derived.begin(), squared);
    // The product of two errors, as in Mul.
    for (std::size_t i = 0; has_variance && i < mid.size(); ++i) {
      derived[i] += kSmoothReach / 2 * variance[i];
    }
    return derived;
  }

  const std::vector<double>& upper_bounds() {
    if (!has_radius) return size;
    derived.resize(mid.size());
    std::ranges::transform(size, radius, derived.begin(), std::plus());
    return derived;
  }
};

// The sums over the terms of each result in a tile. One that stays empty is all zeros.
struct Totals {
  std::vector<double> mid, magnitude, radius, variance, aligned, shared;

  void add(Factor& a, Factor& b, std::size_t depth) {
    const auto m = static_cast<int>(a.lines.size());
    const auto n = static_cast<int>(b.lines.size());
    const auto k = static_cast<int>(depth);
    const auto product = [&](std::vector<double>& total, const auto& left, const auto& right) {
      total.resize(static_cast<std::size_t>(m) * n);
      cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, m, n, k, 1, left.data(), k, right.data(),
                  k, 1, total.data(), n);
    };
    product(mid, a.mid, b.mid);
    product(magnitude, a.size, b.size);
    if (a.has_radius) product(radius, a.radius, b.upper_bounds());
    if (b.has_radius) product(radius, a.size, b.radius);
    if (a.has_variance) product(variance, a.variance, b.squares());
    if (b.has_variance) product(variance, a.squares(), b.variance);
    if (a.has_variance) product(aligned, a.aligned, b.mid);
    if (b.has_variance) product(aligned, a.mid, b.aligned);
    if (a.has_shared) product(shared, a.shared, b.mid);
    if (b.has_shared) product(shared, a.mid, b.shared);
  }
};

struct LineSummary {
  double count;
  double repeated;
  double absorbed;
  bool is_zero;
  std::uint32_t flags;

  explicit LineSummary(const Line& line)
      : count(line.repetition.count()),
        repeated(line.repetition.share()),
        absorbed(line.absorbed > 0 ? line.absorbed / line.magnitude : 0),
        is_zero(line.magnitude == 0 && !line.has_radius),
        flags(line.flags) {}
};

// A dot product of k terms, in any order and with or without fused operations, is within
// (k + 1) epsilon times the sum of their magnitudes. That sum and the radii are themselves computed
// to that relative error.
Cell finish(const Step& step, const Rounder& round, const Totals& totals, std::size_t at, double k,
            const LineSummary& a, const LineSummary& b) {
  const auto of = [at](const std::vector<double>& total) { return total.empty() ? 0 : total[at]; };
  const double mid = of(totals.mid);
  const double magnitude = of(totals.magnitude);
  const double gamma = (k + 2) * kEpsilon;
  const double radius = (gamma * magnitude + of(totals.radius) + kTiny) * (kUpward + 2 * gamma);
  const double n = std::max(std::min(a.count, b.count), 1.0);
  const double size = std::fabs(mid);
  // The partial sums of terms of mixed sign wander about this far.
  const double peak = size + magnitude / std::sqrt(n);
  double deviation = round.unit() * sum_deviation(n, magnitude, size, a.repeated * b.repeated) +
                     (a.absorbed + b.absorbed) * size / 4;
  if (step.truncates) deviation += round.unit() * n * peak / 16;
  const double variance =
      terms_variance(of(totals.variance), of(totals.aligned), of(totals.shared)) +
      squared(deviation);
  const bool overflows = !(peak <= round.rounding().largest);
  return round({mid, a.is_zero || b.is_zero ? 0 : radius, variance,
                static_cast<float>(of(totals.shared)),
                a.flags | b.flags | (overflows ? kOverflows : 0)});
}

}  // namespace

Tensor matmul(const Step& step, const Tensor& a, const Tensor& b, const Workers& workers) {
  const Tensor result = Tensor::of_cells(step.shape);
  const std::size_t m = step.shape[1];
  const std::size_t n = step.shape[2];
  const std::size_t k = a.row_length();
  const std::size_t down = (m + kTile - 1) / kTile;
  const std::size_t across = (n + kTile - 1) / kTile;
  const Rounder round(step);
  Cell* const out = result.cells().get();

  const auto multiply = [&](std::size_t batch, std::size_t top, std::size_t left) {
    Factor rows{a, batch * m + top, std::vector<Line>(std::min(kTile, m - top))};
    Factor columns{b, batch * n + left, std::vector<Line>(std::min(kTile, n - left))};
    Totals totals;
    for (std::size_t first = 0; first < k; first += kDepth) {
      workers.check_time();
      const std::size_t depth = std::min(kDepth, k - first);
      rows.load(first, depth, round.rounding().unit);
      columns.load(first, depth, round.rounding().unit);
      totals.add(rows, columns, depth);
    }
    const std::vector<LineSummary> summaries(columns.lines.begin(), columns.lines.end());
    for (std::size_t i = 0, at = 0; i < rows.lines.size(); ++i) {
      const LineSummary row(rows.lines[i]);
      Cell* cell = out + (rows.first_line + i) * n + left;
      for (const LineSummary& column : summaries) {
        *cell++ = finish(step, round, totals, at++, static_cast<double>(k), row, column);
      }
    }
  };

  const SerialBlas serial;
  const std::size_t cost = std::min(m, kTile) * std::min(n, kTile) + std::min(m + n, kTile) * k;
  workers.share(step.shape[0] * down * across, cost, [&](std::size_t first, std::size_t end) {
    for (std::size_t tile = first; tile < end; ++tile) {
      multiply(tile / across / down, tile / across % down * kTile, tile % across * kTile);
    }
  });
  return result;
}

}  // namespace lastbit::oracle::graph
