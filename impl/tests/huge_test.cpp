// More than 2^31 elements, rows or steps. These take 5 GB and minutes, and are left to the nightly.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>

#include "lastbit/ops.h"
#include "lastbit/tensors.h"
#include "support.h"

namespace lastbit {
namespace {

constexpr DType kDType = DType::bfloat16;

// Zeros that take no memory until they are written.
Tensor untouched_zeros(const Shape& shape) {
  std::byte nowhere{};
  const std::size_t bytes = Tensor::view(&nowhere, kDType, shape).nbytes();
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return Tensor::view(memory, kDType, shape, contiguous_strides(shape),
                      {memory, [bytes](void* start) { munmap(start, bytes); }});
}

// A dense tensor whose first dim repeats the period's, all in one set of pages.
Tensor repeated(const Tensor& period, std::int64_t times) {
  Shape shape = period.shape();
  shape[0] *= times;
  Tensor whole = untouched_zeros(shape);
  const int file = memfd_create("period", 0);
  EXPECT_EQ(write(file, period.data(), period.nbytes()), period.nbytes());
  for (std::int64_t i = 0; i < times; ++i) {
    EXPECT_NE(mmap(whole.data() + i * period.nbytes(), period.nbytes(), PROT_READ,
                   MAP_SHARED | MAP_FIXED, file, 0),
              MAP_FAILED);
  }
  close(file);
  return whole;
}

class Huge : public ::testing::TestWithParam<Signature> {};

TEST_P(Huge, ManyRowsGiveWhatFewDo) {
  // The period does not divide 2^31, so an index that wraps lands on other values.
  constexpr std::int64_t kRows = 3L * 2048;
  constexpr std::int64_t kTimes = (1L << 21) / kRows + 2;
  const auto threes = [](std::int64_t rows) {
    return Segmentation{.lengths = full({rows / 3}, std::int64_t{3})};
  };
  Call call = testing::random_call(GetParam(), kDType, {kRows, 1024},
                                   {.dim = {1}, .reduction = Reduction::none});
  call.options.segments = threes(kRows);
  if (call.op == "segment_reduce_backward") {
    call.inputs[0] = testing::random_tensor({kRows / 3, 1024}, kDType, 1);
  }
  const Tensor few = run(call);

  call.options.segments = threes(kRows * kTimes);
  for (Tensor& input : call.inputs) input = repeated(input, kTimes);
  const Tensor many = run(call);
  ASSERT_GT(call.inputs.back().numel(), 1L << 31);
  for (std::int64_t i = 0; i < kTimes; ++i) {
    ASSERT_EQ(std::memcmp(many.data() + i * few.nbytes(), few.data(), few.nbytes()), 0) << i;
  }
}

INSTANTIATE_TEST_SUITE_P(Ops, Huge, ::testing::ValuesIn(signatures()),
                         [](const auto& each) { return each.param.name; });

constexpr std::int64_t kLength = (1L << 31) + (1L << 29) + 3;

double at(const Tensor& tensor, std::int64_t index) {
  return std::get<double>(item(narrow(tensor, 0, index, 1)));
}

double rounded(double value) { return at(full({1}, value, kDType), 0); }

// Zeros, and a last element that counts for about as much as all of them.
Tensor row_ending_in_22() {
  Tensor row = untouched_zeros({kLength});
  cumsum(full({1}, 22.0, kDType), 0, narrow(row, 0, kLength - 1, 1));
  return row;
}

const double kLogSum = std::log(double(kLength - 1) + std::exp(22.0));

TEST(HugeRow, IsReduced) {
  const Tensor row = row_ending_in_22();
  EXPECT_EQ(at(sum(row, {0}, true), 0), 22);
  EXPECT_EQ(at(amax(row, {0}, true), 0), 22);
  EXPECT_EQ(at(mean(row, {0}, true), 0), rounded(22.0 / kLength));
  EXPECT_EQ(at(var(row, {0}, 1, true), 0), rounded(22.0 * 22 / kLength));
  EXPECT_EQ(at(logsumexp(row, {0}, true), 0), rounded(kLogSum));
  const Segmentation whole{.lengths = full({1}, kLength)};
  EXPECT_EQ(at(segment_reduce(row, Reduce::mean, whole), 0), rounded(22.0 / kLength));
}

TEST(HugeRow, IsNormalisedAndScanned) {
  const Tensor row = row_ending_in_22();
  const Tensor out = untouched_zeros({kLength});
  const auto expect_ends = [&](const Tensor& result, double before_last, double last) {
    EXPECT_EQ(at(result, -2), rounded(before_last));
    EXPECT_EQ(at(result, -1), rounded(last));
  };
  expect_ends(softmax(row, 0, out), std::exp(-kLogSum), std::exp(22 - kLogSum));
  expect_ends(log_softmax(row, 0, out), -kLogSum, 22 - kLogSum);
  expect_ends(logcumsumexp(row, 0, out), std::log(kLength - 1), kLogSum);
  expect_ends(cumsum(row, 0, out), 0, 22);
}

TEST(HugeRow, GivesAsManyColumns) {
  const Tensor row = row_ending_in_22();
  const Tensor twice = Tensor::view(row.data(), kDType, {2, kLength}, {0, 1});
  const Tensor out = untouched_zeros({kLength});
  EXPECT_EQ(at(sum(twice, {0}, false, out), -1), 44);
  EXPECT_EQ(at(logsumexp(twice, {0}, false, out), -2), rounded(std::log(2.0)));
  EXPECT_EQ(at(out, -1), rounded(22 + std::log(2.0)));
}

TEST(HugeRow, CanSpanDimsThatDoNotFuse) {
  constexpr std::int64_t kRepeats = (1L << 21) + 3;
  std::vector<float> zeros(1024);
  const Tensor x = Tensor::view(zeros.data(), DType::float32, {kRepeats, 1024}, {0, 1});
  EXPECT_EQ(std::get<double>(item(logsumexp(x, {0, 1}))),
            static_cast<float>(std::log(1024.0 * kRepeats)));
}

}  // namespace
}  // namespace lastbit
