#include "screening/sweep.h"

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

std::int64_t blocks_per_pass(DType dtype) {
  return (std::int64_t{1} << (8 * item_size(dtype))) / kSweepBlock;
}

template <class Code>
void write_codes(std::int64_t first, std::byte* to) {
  for (std::int64_t i = 0; i < kSweepBlock; ++i) {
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
  Blocks(const std::string& op, DType dtype)
      : dtype_(dtype),
        blank_(blank_case(op, dtype, {kSweepBlock}, kUnreduced)),
        call_(blank_),
        piece_(RowBlock::of(op, dtype, kUnreduced)) {
    piece_.resize(kPiece, 1, false);
  }

  void select(std::int64_t block) {
    first_ = block * kSweepBlock;
    (is_wide() ? write_codes<std::uint32_t> : write_codes<std::uint16_t>)(first_,
                                                                          call_.input(0).data());
    const std::int64_t pass = block / blocks_per_pass(dtype_);
    if (piece_.problem.inputs.size() == 1 || pass == pass_) return;
    pass_ = pass;
    const double partner = suite(blank_.program.name).sweep_partners.at(pass);
    piece_.problem.inputs[1].real.assign(kPiece, partner);
    write_elements(std::vector(kSweepBlock, partner), call_.input(1).data(), dtype_);
  }

  std::vector<CallFault> run(const Runner& runner) {
    std::vector<CallFault> faults = call_.run(runner);
    const auto check = is_wide() ? has_unwritten<std::uint32_t> : has_unwritten<std::uint16_t>;
    if (has_outputs(faults) && check(call_.input(0).data(), call_.output(0).tensor().data(),
                                     call_.blank(0).tensor().data())) {
      faults.push_back({Fault::unwritten, "some outputs were not written"});
    }
    return faults;
  }

  void add_to(Screening& screening) {
    const std::byte* input = call_.input(0).data();
    const std::byte* output = call_.output(0).tensor().data();
    for (std::int64_t start = 0; start < kSweepBlock; start += kPiece) {
      piece_.first_row = first_ + start;
      read_elements(input + start * item_size(dtype_), dtype_, piece_.problem.inputs[0].real);
      read_elements(output + start * item_size(dtype_), dtype_, piece_.got);
      screening.add(piece_);
    }
  }

  [[nodiscard]] TestCase test_case() {
    TestCase made = blank_;
    for (std::size_t i = 0; i < made.inputs.size(); ++i) {
      made.inputs[i].values = read_array(call_.input(i));
    }
    return made;
  }

 private:
  [[nodiscard]] bool is_wide() const { return dtype_ == DType::float32; }

  DType dtype_;
  TestCase blank_;
  CallMemory call_;
  RowBlock piece_;
  std::int64_t first_ = 0;
  std::int64_t pass_ = -1;
};

}  // namespace

std::int64_t sweep_blocks(const std::string& op, DType dtype) {
  const std::size_t partners = suite(op).sweep_partners.size();
  if (!is_function(op) && partners == 0) {
    throw std::invalid_argument(
        text(op, " is not pointwise in one number, so it cannot be swept; try `lastbit search`"));
  }
  if (!can_screen(op, dtype)) {
    throw std::invalid_argument(text(name(dtype), " has too many values to sweep; choose float16, ",
                                     "bfloat16 or float32, or try `lastbit search`"));
  }
  return blocks_per_pass(dtype) * static_cast<std::int64_t>(std::max<std::size_t>(partners, 1));
}

Summary sweep(const std::string& op, DType dtype, std::int64_t first, std::int64_t end,
              const SubjectUnderTest& subject) {
  Blocks blocks(op, dtype);
  Screening screening(op, dtype, kUnreduced, subject.budget(dtype), first);
  Summary calls;
  for (std::int64_t block = first; block < end && !calls.lost_its_process(); ++block) {
    blocks.select(block);
    const std::vector<CallFault> faults = blocks.run(subject.runner);
    ++calls.calls;
    if (has_outputs(faults)) blocks.add_to(screening);
    if (faults.empty()) continue;
    Summary failed;
    const Witness witness = call_witness(blocks.test_case());
    for (const CallFault& fault : faults) add_call_fault(failed, fault, witness);
    // The other inputs of the block go ungraded too, whatever the fault is.
    if (!has_outputs(faults)) failed.lost_calls = failed.lost_its_process() ? end - block : 1;
    failed.attribute_to("sweep", block);
    calls.merge(failed);
  }

  Summary summary = screening.finish();
  for (auto& [key, witness] : summary.witnesses) {
    witness.family = "sweep";
    witness.case_index = witness.index[0] / kSweepBlock;
    witness.index = {witness.index[0] % kSweepBlock};
    witness.call = describe_call(blank_case(op, dtype, {kSweepBlock}, kUnreduced));
  }
  summary.judge_as_a_whole();
  summary.merge(calls);
  return summary;
}

TestCase sweep_case(const std::string& op, DType dtype, std::int64_t block) {
  if (const std::int64_t count = sweep_blocks(op, dtype); block < 0 || block >= count) {
    throw std::out_of_range(text("the sweep has no block ", block, "; use 0 to ", count - 1));
  }
  Blocks blocks(op, dtype);
  blocks.select(block);
  return blocks.test_case();
}

}  // namespace lastbit::accuracy
