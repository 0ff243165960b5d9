#include "core/overlap.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <numeric>
#include <span>

namespace lastbit {
namespace {

// Contributes `step` bytes from 0 to `most` times.
struct Term {
  std::int64_t step;
  std::int64_t most;
};

std::vector<Term> terms(const Tensor& tensor) {
  std::vector<Term> found;
  for (std::size_t dim = 0; dim < tensor.rank(); ++dim) {
    if (tensor.shape()[dim] < 2) continue;
    found.push_back(
        {std::abs(tensor.strides()[dim]) * item_size(tensor.dtype()), tensor.shape()[dim] - 1});
  }
  return found;
}

// The addresses of a tensor's first and last byte.
std::pair<std::int64_t, std::int64_t> bounds(const Tensor& tensor) {
  std::int64_t first = reinterpret_cast<std::intptr_t>(tensor.data());
  std::int64_t last = first + item_size(tensor.dtype()) - 1;
  for (std::size_t dim = 0; dim < tensor.rank(); ++dim) {
    const std::int64_t span =
        tensor.strides()[dim] * (tensor.shape()[dim] - 1) * item_size(tensor.dtype());
    (span < 0 ? first : last) += span;
  }
  return {first, last};
}

// Whether the terms, largest step first, can sum to a value in [total - slack, total].
bool reachable(std::span<const Term> terms, std::int64_t total, std::int64_t slack, int& patience) {
  if (terms.empty()) return total <= slack;
  if (--patience < 0) return true;
  const auto [step, most] = terms.front();
  std::int64_t rest = slack;
  std::int64_t divisor = step;
  for (const Term& term : terms.subspan(1)) {
    rest += term.step * term.most;
    divisor = std::gcd(divisor, term.step);
  }
  if (total % divisor > slack) return false;
  for (std::int64_t n = std::min(most, total / step); n >= 0 && total - n * step <= rest; --n) {
    if (reachable(terms.subspan(1), total - n * step, slack, patience)) return true;
  }
  return false;
}

}  // namespace

bool is_same_view(const Tensor& a, const Tensor& b) {
  if (a.data() != b.data() || a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  for (std::size_t dim = 0; dim < a.rank(); ++dim) {
    if (a.shape()[dim] > 1 && a.strides()[dim] != b.strides()[dim]) return false;
  }
  return true;
}

bool overlaps(const Tensor& a, const Tensor& b) {
  if (a.numel() == 0 || b.numel() == 0) return false;
  const auto [a_first, a_last] = bounds(a);
  const auto [b_first, b_last] = bounds(b);
  if (a_last < b_first || b_last < a_first) return false;

  // A byte is shared if a walk up from a's first byte meets a walk down from b's last.
  std::map<std::int64_t, std::int64_t, std::greater<>> most_by_step;
  for (const Tensor* tensor : {&a, &b}) {
    for (const Term& term : terms(*tensor)) most_by_step[term.step] += term.most;
  }
  std::vector<Term> walk;
  for (const auto& [step, most] : most_by_step) {
    if (step != 0) walk.push_back({step, most});
  }
  int patience = 1'000'000;
  return reachable(walk, b_last - a_first, item_size(a.dtype()) + item_size(b.dtype()) - 2,
                   patience);
}

bool may_overlap_itself(const Tensor& tensor) {
  if (tensor.numel() == 0) return false;
  std::vector<Term> sorted = terms(tensor);
  std::sort(sorted.begin(), sorted.end(), [](Term a, Term b) { return a.step < b.step; });
  std::int64_t covered = item_size(tensor.dtype());
  for (const Term& term : sorted) {
    if (term.step < covered) return true;
    covered += term.step * term.most;
  }
  return false;
}

}  // namespace lastbit
