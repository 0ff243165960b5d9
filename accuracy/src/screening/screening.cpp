#include "screening/screening.h"

#include <algorithm>

#include "core/text.h"
#include "grading/grader.h"
#include "screening/quick_tally.h"

namespace lastbit::accuracy {
namespace {

using Estimate = oracle::Estimate<double>;
using Kind = oracle::Reference::Kind;

// MPFR costs some hundreds of times as much as the screen, so this adds about a tenth.
constexpr std::int64_t kRowsPerAudit = 4096;

oracle::Reference reference_from(const Estimate& estimate, const Format& format) {
  if (std::isnan(estimate.value)) return {.kind = Kind::nan};
  if (std::isinf(estimate.value)) {
    return {.kind = estimate.value > 0 ? Kind::plus_infinity : Kind::minus_infinity};
  }
  const auto exact = InUlps::of(estimate.value, estimate.radius, format);
  return {Kind::finite,
          static_cast<int>(exact.exponent),
          std::copysign(exact.nearest, exact.value),
          exact.value - exact.nearest,
          exact.radius,
          estimate.scale};
}

// Undecided unless every result that the estimate allows has the same fault, rounding and ULP.
Grade grade_by_estimate(double got, const Estimate& estimate, const oracle::Noise& noise,
                        const Rules& rules) {
  if (!estimate.is_known()) return {Fault::undecided};
  const double binade_start = std::ldexp(1, rules.format.precision - 1);
  if (std::isfinite(estimate.value) &&
      InUlps::of(estimate.value, estimate.radius, rules.format).is_doubtful(got, binade_start)) {
    return {Fault::undecided};
  }
  oracle::Reference reference = reference_from(estimate, rules.format);
  reference.noise = noise;
  const Grade result = grade(got, reference, rules);
  for (const double side : {-reference.radius, reference.radius}) {
    oracle::Reference end = reference;
    end.offset += side;
    end.radius = 0;
    if (side != 0 && grade(got, end, rules).fault != result.fault) return {Fault::undecided};
  }
  return result;
}

bool agrees(const Estimate& estimate, const oracle::Reference& reference, const Format& format) {
  if (!estimate.is_known() || reference.kind == Kind::undecided) return true;
  if (reference.kind != Kind::finite || !std::isfinite(estimate.value)) {
    const auto exact = static_cast<double>(nearly_exact(reference));
    if (std::isnan(exact)) return std::isnan(estimate.value);
    const double nearest = std::ldexp(reference.nearest, reference.ulp_exponent);
    return round_or_overflow(estimate.value, format) ==
           round_or_overflow(reference.kind == Kind::finite ? nearest : exact, format);
  }
  const double miss =
      std::ldexp(estimate.value, -reference.ulp_exponent) - reference.nearest - reference.offset;
  // The last term is for estimates that underflow, and for the rounding of this difference.
  return std::fabs(miss) <=
         std::ldexp(estimate.radius, -reference.ulp_exponent) + reference.radius + 0x1p-45;
}

bool has_signed_zeros(RowBlock block) {
  block.resize(1, 1, false);
  return oracle::lay_out(block.problem).has_signed_zeros;
}

// Whenever MPFR solves a row it audits these positions too, or all of a shorter row.
std::vector<std::size_t> with_audit_sample(std::vector<std::size_t> positions,
                                           std::size_t outputs) {
  constexpr std::size_t kSample = 256;
  const std::size_t count = std::min(outputs, kSample);
  for (std::size_t i = 0; i < count; ++i) positions.push_back(i * outputs / count);
  std::ranges::sort(positions);
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  return positions;
}

// After one miss, nothing that the screen graded can be trusted.
template <class ReferenceAt>
void audit(Summary& summary, const RowBlock& row, const std::vector<std::size_t>& positions,
           std::span<const Estimate> estimates, ReferenceAt reference_at) {
  for (const std::size_t position : positions) {
    if (agrees(estimates[position], reference_at(position), row.problem.format)) continue;
    summary.count(Fault::undecided);
    Witness& witness = summary.witnesses[std::string(name(Fault::undecided))];
    witness.index = {row.first_row, static_cast<std::int64_t>(position)};
    witness.message = text("the screen disagrees with MPFR where the input is ",
                           hex(row.problem.inputs[0].real[position]));
  }
}

}  // namespace

bool can_screen(const std::string& op, DTypes dtypes) {
  const auto is_narrow = [](DType dtype) { return !is_complex(dtype) && dtype != DType::float64; };
  return is_narrow(dtypes.input) && is_narrow(dtypes.output) && oracle::has_screen(op);
}

RowBlock RowBlock::of(const std::string& op, DType output, const Attributes& attributes) {
  const std::vector<oracle::Array> inputs(arguments(op).inputs.size());
  RowBlock block{{op, inputs, format_of(output), attributes}};
  block.problem.attributes["dim"] = Shape{-1};
  block.problem.attributes["keepdim"] = false;
  return block;
}

void RowBlock::resize(std::int64_t rows, std::int64_t length, bool reduces) {
  for (oracle::Array& input : problem.inputs) {
    input.shape = {rows, length};
    input.real.resize(rows * length);
  }
  got.resize(reduces ? rows : rows * length);
}

RowBlock RowBlock::row(std::size_t index) const {
  const auto cut = [&](const std::vector<double>& values) {
    const auto length = static_cast<std::ptrdiff_t>(values.size() / rows());
    const auto first = values.begin() + static_cast<std::ptrdiff_t>(index) * length;
    return std::vector<double>(first, first + length);
  };
  RowBlock one{{problem.op, {}, problem.format, problem.attributes},
               cut(got),
               first_row + static_cast<std::int64_t>(index)};
  for (const oracle::Array& input : problem.inputs) {
    one.problem.inputs.push_back({{1, input.shape[1]}, cut(input.real)});
  }
  return one;
}

// The grading of one block.
class Screening::BlockPass {
 public:
  BlockPass(Screening& owner, const RowBlock& block, std::span<const Estimate> estimates)
      : owner_(owner),
        block_(block),
        estimates_(estimates),
        per_row_(block.outputs_per_row()),
        rules_{block.problem.format, owner.summary_.budget, owner.has_signed_zeros_} {}

  void run() {
    Summary& summary = owner_.summary_;
    summary.outputs += std::ssize(block_.got);
    summary.screened += std::ssize(block_.got);
    const std::vector<oracle::Noise>& noises = owner_.noises_;
    QuickTally quick = tally_quickly(block_.got, estimates_, noises, rules_.format, summary);
    notable_ = std::move(quick.notable);

    // By row, the positions that MPFR must grade.
    std::map<std::size_t, std::vector<std::size_t>> doubts;
    for (const std::size_t index : quick.left) {
      const oracle::Noise noise = noises.empty() ? oracle::Noise() : noises[index];
      const Grade result = grade_by_estimate(block_.got[index], estimates_[index], noise, rules_);
      if (result.fault != Fault::undecided) {
        add(index, result);
      } else {
        doubts[index / per_row_].push_back(index % per_row_);
      }
    }
    for (; owner_.rows_until_audit_ < std::int64_t(block_.rows());
         owner_.rows_until_audit_ += 1 + owner_.random_.below(2 * kRowsPerAudit)) {
      doubts.try_emplace(owner_.rows_until_audit_);
    }
    owner_.rows_until_audit_ -= static_cast<std::int64_t>(block_.rows());
    for (const auto& [row, positions] : doubts) settle(row, positions);
    nominate();
  }

 private:
  void add(std::size_t index, const Grade& result) {
    owner_.summary_.add(result, NAN, [&](std::string_view key, bool replaces) {
      const auto [entry, is_new] = notable_.try_emplace(std::string(key), index);
      if (replaces || index < entry->second) entry->second = index;
    });
  }

  void settle(std::size_t row, const std::vector<std::size_t>& positions) {
    RowBlock one = block_.row(row);
    one.problem.only = with_audit_sample(positions, per_row_);
    const oracle::Solution solution = oracle::solve(one.problem);
    const auto reference = [&](std::size_t position) { return solution.real[position]; };
    audit(owner_.summary_, one, one.problem.only, estimates_.subspan(row * per_row_), reference);
    for (const std::size_t position : positions) {
      add(row * per_row_ + position, grade(one.got[position], reference(position), rules_));
    }
    owner_.summary_.screened -= std::ssize(positions);
  }

  void nominate() {
    std::map<std::size_t, std::shared_ptr<const RowBlock>> rows;
    for (const auto& [key, index] : notable_) {
      if (!is_extreme(key) && owner_.candidates_.contains(key)) continue;
      std::shared_ptr<const RowBlock>& row = rows[index / per_row_];
      if (!row) row = std::make_shared<RowBlock>(block_.row(index / per_row_));
      owner_.candidates_.insert_or_assign(key, Candidate{row, index % per_row_});
    }
  }

  Screening& owner_;
  const RowBlock& block_;
  std::span<const Estimate> estimates_;
  std::size_t per_row_;
  Rules rules_;
  std::map<std::string, std::size_t> notable_;
};

Screening::Screening(const std::string& op, DTypes dtypes, const Attributes& attributes,
                     const std::optional<Budget>& budget, std::uint64_t stream)
    : dtypes_(dtypes),
      has_signed_zeros_(has_signed_zeros(RowBlock::of(op, dtypes.output, attributes))),
      random_(stream, "audit"),
      rows_until_audit_(random_.below(kRowsPerAudit)) {
  summary_.budget = budget;
}

void Screening::add(const RowBlock& block) {
  oracle::screen(block.problem, estimates_);
  add(block, estimates_);
}

void Screening::add(const RowBlock& block, std::span<const Estimate> estimates) {
  if (tolerance(summary_.budget).noise > 0) oracle::expect_noise(block.problem, estimates, noises_);
  BlockPass(*this, block, estimates).run();
}

void Screening::merge(const Screening& later) {
  for (const auto& [key, candidate] : later.candidates_) {
    if (!candidates_.contains(key) || summary_.is_outdone(key, later.summary_)) {
      candidates_.insert_or_assign(key, candidate);
    }
  }
  summary_.merge(later.summary_);
}

Summary Screening::finish() const {
  Summary summary = summary_;
  std::map<std::int64_t, std::vector<std::size_t>> wanted;
  for (const auto& [key, candidate] : candidates_)
    wanted[candidate.row->first_row].push_back(candidate.position);

  std::map<std::int64_t, Grader> graders;
  for (const auto& [key, candidate] : candidates_) {
    const RowBlock& row = *candidate.row;
    const oracle::Problem& problem = row.problem;
    const std::vector<std::size_t> only = with_audit_sample(wanted[row.first_row], row.got.size());
    if (!graders.contains(row.first_row)) {
      TestCase test = named_op(problem.op, dtypes_, problem.inputs, problem.attributes);
      test.sample = only;
      const Grader& grader = graders.try_emplace(row.first_row, test).first->second;
      std::vector<Estimate> estimates;
      oracle::screen(problem, estimates);
      audit(summary, row, only, estimates, [&](std::size_t at) {
        return grader.reference({0, at});
      });
    }

    Witness witness =
        graders.at(row.first_row)
            .witness({0, candidate.position}, row.got[candidate.position], summary.budget);
    witness.index = {row.first_row, static_cast<std::int64_t>(candidate.position)};
    if (key == "worst") summary.max_ulp = witness.ulps;
    if (key == "tightest") summary.max_budget_share = witness.budget_share;
    if (key == "noisiest") summary.max_over_noise = witness.over_noise;
    summary.witnesses.emplace(key, std::move(witness));
  }
  return summary;
}

}  // namespace lastbit::accuracy
