#include "screening/sweep.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "calls/describe.h"
#include "core/text.h"
#include "inputs/suite.h"
#include "screening/screening.h"
#include "subjects/call_memory.h"

namespace lastbit::accuracy {
namespace {

// A block is screened in pieces that stay in the cache.
constexpr std::int64_t kPiece = 1 << 13;

std::int64_t code_count(DType dtype) { return std::int64_t{1} << (8 * item_size(dtype)); }

std::int64_t blocks_per_pass(DType dtype) { return code_count(dtype) / sweep_block_size(dtype); }

template <class Code>
void write_codes(std::int64_t first, std::int64_t count, std::byte* to) {
  for (std::int64_t i = 0; i < count; ++i) {
    const auto code = static_cast<Code>(first + i);
    std::memcpy(to + i * sizeof code, &code, sizeof code);
  }
}

// An input that is NaN may pass its payload on, and so give the poison by right.
template <class Code>
bool has_unwritten(const std::byte* input, const std::byte* output, const std::byte* poison) {
  constexpr Code kPayload = 0x3f;
  Code pattern = 0;
  std::memcpy(&pattern, poison, sizeof pattern);
  int count = 0;
  for (std::int64_t i = 0; i < kSweepBlock; ++i) {
    Code in = 0;
    Code out = 0;
    std::memcpy(&in, input + i * sizeof in, sizeof in);
    std::memcpy(&out, output + i * sizeof out, sizeof out);
    count += static_cast<int>(out == pattern) & static_cast<int>(((in ^ pattern) & kPayload) != 0);
  }
  return count > 0;
}

class Blocks {
 public:
  Blocks(const std::string& op, DTypes dtypes)
      : dtypes_(dtypes),
        size_(sweep_block_size(dtypes)),
        blank_(blank_case(op, dtypes, {size_}, kUnreduced)),
        call_(blank_),
        piece_(RowBlock::of(op, dtypes.output, kUnreduced)) {
    piece_.resize(std::min(kPiece, size_), 1, false);
  }

  void select(std::int64_t block) {
    first_ = block * size_;
    const std::int64_t bytes = item_size(dtypes_.input);
    const auto write = bytes == 4   ? write_codes<std::uint32_t>
                       : bytes == 2 ? write_codes<std::uint16_t>
                                    : write_codes<std::uint8_t>;
    write(first_, size_, call_.input(0).data());
    const std::int64_t pass = block / blocks_per_pass(dtypes_.input);
    if (piece_.problem.inputs.size() == 1 || pass == pass_) return;
    pass_ = pass;
    const double partner = suite(blank_.program.name).sweep_partners.at(pass);
    piece_.problem.inputs[1].real.assign(piece_.rows(), partner);
    write_elements(std::vector(size_, partner), call_.input(1).data(), dtypes_.input);
  }

  std::vector<CallFault> run(const Runner& runner) {
    std::vector<CallFault> faults = call_.run(runner);
    if (has_outputs(faults) && leaves_poison()) {
      faults.push_back({Fault::unwritten, "some outputs were not written"});
    }
    return faults;
  }

  void add_to(Screening& screening) {
    const auto [from, to] = dtypes_;
    const std::byte* input = call_.input(0).data();
    const std::byte* output = call_.output(0).tensor().data();
    for (std::int64_t start = 0; start < size_; start += kPiece) {
      piece_.first_row = first_ + start;
      read_elements(input + start * item_size(from), from, piece_.problem.inputs[0].real);
      read_elements(output + start * item_size(to), to, piece_.got);
      screening.add(piece_);
    }
  }

  [[nodiscard]] Summary graded_by_mpfr(const std::optional<Budget>& budget) {
    return Grader(test_case()).grade(call_.output(0).tensor(), budget);
  }

  [[nodiscard]] TestCase test_case() {
    TestCase made = blank_;
    for (std::size_t i = 0; i < made.inputs.size(); ++i) {
      made.inputs[i].values = read_array(call_.input(i));
    }
    return made;
  }

 private:
  bool leaves_poison() {
    if (is_float8(dtypes_.output)) return std::ranges::any_of(call_.unwritten(0), std::identity{});
    const std::byte* input = call_.input(0).data();
    if (!dtypes_.differ()) {
      const auto check = dtypes_.input == DType::float32 ? has_unwritten<std::uint32_t>
                                                         : has_unwritten<std::uint16_t>;
      return check(input, call_.output(0).tensor().data(), call_.blank(0).tensor().data());
    }
    // A conversion moves a NaN's payload, so here any NaN may give the poison.
    const std::vector<bool> unwritten = call_.unwritten(0);
    for (std::int64_t i = 0; i < size_; ++i) {
      const std::byte* element = input + i * item_size(dtypes_.input);
      if (unwritten[i] && !std::isnan(read_element(element, dtypes_.input))) return true;
    }
    return false;
  }

  DTypes dtypes_;
  std::int64_t size_;
  TestCase blank_;
  CallMemory call_;
  RowBlock piece_;
  std::int64_t first_ = 0;
  std::int64_t pass_ = -1;
};

// The screen's witnesses count their rows through the whole sweep.
Summary finished(const Screening& screening, const std::string& op, DTypes dtypes) {
  const std::int64_t size = sweep_block_size(dtypes);
  Summary summary = screening.finish();
  for (auto& [key, witness] : summary.witnesses) {
    witness.family = "sweep";
    witness.case_index = witness.index[0] / size;
    witness.index = {witness.index[0] % size};
    witness.call = describe_call(blank_case(op, dtypes, {size}, kUnreduced));
  }
  return summary;
}

}  // namespace

std::int64_t sweep_block_size(DTypes dtypes) {
  return is_float8(dtypes.input) ? code_count(dtypes.input) : kSweepBlock;
}

std::int64_t sweep_blocks(const std::string& op, DTypes dtypes) {
  const std::size_t partners = suite(op).sweep_partners.size();
  if (!is_function(op) && partners == 0) {
    throw std::invalid_argument(
        text(op, " is not pointwise in one number, so it cannot be swept; try `lastbit search`"));
  }
  if (item_size(dtypes.input) > 4) {
    throw std::invalid_argument(text(name(dtypes.input),
                                     " has too many values to sweep; choose float16, ",
                                     "bfloat16, float32 or a float8, or try `lastbit search`"));
  }
  if (dtypes.input == DType::float32 && !can_screen(op, dtypes)) {
    throw std::invalid_argument(text("2^32 results in ", name(dtypes.output),
                                     " are too many to grade; try `lastbit search`"));
  }
  return blocks_per_pass(dtypes.input) *
         static_cast<std::int64_t>(std::max<std::size_t>(partners, 1));
}

Summary sweep(const std::string& op, DTypes dtypes, std::int64_t first, std::int64_t end,
              const SubjectUnderTest& subject) {
  Blocks blocks(op, dtypes);
  const std::optional<Budget> budget = subject.budget(op, dtypes.output);
  const bool is_screened = !is_float8(dtypes.input) && can_screen(op, dtypes);
  Screening screening(op, dtypes, kUnreduced, budget, first);
  Summary unscreened;
  Summary calls;
  for (std::int64_t block = first; block < end && !calls.lost_its_process(); ++block) {
    blocks.select(block);
    const std::vector<CallFault> faults = blocks.run(subject.runner);
    ++calls.calls;
    if (has_outputs(faults) && is_screened) {
      blocks.add_to(screening);
    } else if (has_outputs(faults)) {
      Summary part = blocks.graded_by_mpfr(budget);
      part.calls = 0;
      part.attribute_to("sweep", block);
      unscreened.merge(part);
    }
    if (faults.empty()) continue;
    Summary failed;
    const Witness witness = call_witness(blocks.test_case());
    for (const CallFault& fault : faults) add_call_fault(failed, fault, witness);
    // The other inputs of the block go ungraded too, whatever the fault is.
    if (!has_outputs(faults)) failed.lost_calls = failed.lost_its_process() ? end - block : 1;
    failed.attribute_to("sweep", block);
    calls.merge(failed);
  }

  Summary summary = finished(screening, op, dtypes);
  summary.merge(unscreened);
  summary.judge_as_a_whole();
  summary.merge(calls);
  return summary;
}

TestCase sweep_case(const std::string& op, DTypes dtypes, std::int64_t block) {
  if (const std::int64_t count = sweep_blocks(op, dtypes); block < 0 || block >= count) {
    throw std::out_of_range(text("the sweep has no block ", block, "; use 0 to ", count - 1));
  }
  Blocks blocks(op, dtypes);
  blocks.select(block);
  return blocks.test_case();
}

}  // namespace lastbit::accuracy
