// Every kernel, on every target that this processor has, against the oracle.
#include <gtest/gtest.h>

#include "grading/case_range.h"
#include "inputs/suite.h"
#include "kernels.h"

namespace lastbit::accuracy {
namespace {

constexpr std::uint64_t kSeed = 20261225;

class Contract : public ::testing::TestWithParam<Kernel> {
 protected:
  /// Expects our kernels to have no fault, and returns every subject's summary.
  static std::vector<Summary> check(const CaseRange& range) {
    const std::vector<Subject> all = subjects(range.op);
    std::vector<Summary> found =
        grade_all(range, all, contract_budget(range.op, range.dtype.output));
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (!all[i].name.starts_with("lastbit")) continue;
      EXPECT_EQ(found[i].calls, (range.end - range.first + range.step - 1) / range.step);
      EXPECT_TRUE(found[i].faults.empty()) << all[i].name << explain(found[i]);
    }
    return found;
  }

  static std::vector<Summary> check(const std::string& family, std::int64_t first,
                                    std::int64_t end) {
    return check({GetParam().first, GetParam().second, family, kSeed, first, end});
  }
};

TEST_P(Contract, IsMetByTheKernelAndBrokenByEachNaiveVariant) {
  const auto& [op, dtype] = GetParam();
  const std::vector<Subject> all = subjects(op);
  std::vector<Summary> totals(all.size());
  for (const Family* family : families(op, dtype)) {
    if (family->is_costly) continue;
    const auto found = check(cases_to_test(GetParam(), *family, kSeed));
    for (std::size_t i = 0; i < all.size(); ++i) totals[i].merge(found[i]);
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!all[i].name.starts_with("naive")) {
      // A family alone may be undecided, if all its results cancel.
      EXPECT_EQ(verdict(totals[i]), Verdict::passed) << all[i].name;
      continue;
    }
    EXPECT_EQ(verdict(totals[i]), Verdict::failed) << all[i].name;
    // A baseline that is simply broken would flatter the kernels.
    EXPECT_LE(totals[i].quantile_ulp(0.1), 2) << all[i].name;
    for (const Fault fault : {Fault::unwritten, Fault::stray_write, Fault::exception}) {
      EXPECT_FALSE(totals[i].faults.contains(std::string(name(fault)))) << all[i].name;
    }
  }
}

class LongRows : public Contract {};

TEST_P(LongRows, AMillionRisingElementsMeetTheContract) {
  const int variants = suite(GetParam().first).variants;
  // The variant that sums: the loss's last, or a segment op's mean.
  const int variant = signature(GetParam().first).takes("reduce") ? 1 : variants - 1;
  Summary summary;
  // These two cases rise. One may lie wholly below -1, where every log1p is NaN.
  for (const int rising : {1, 7}) {
    const int index = rising * variants + variant;
    summary.merge(check("long_rows", index, index + 1)[0]);
    if (summary.measured > 0) break;
  }
  // A product of so many overflows.
  EXPECT_GT(GetParam().first == "prod" ? summary.outputs : summary.measured, 0);
}

TEST_P(LongRows, AMillionInEachOfSeveralRowsMeetTheContract) {
  const auto& [op, dtype] = GetParam();
  // A pointwise op has no rows.
  const bool has_rows = signature(op).takes("dim") || signature(op).takes("reduce");
  std::int64_t measured = 0;
  for (const Family* family : families(op, dtype)) {
    if (family->is_costly) measured += check(family->name, 0, 1)[0].measured;
  }
  EXPECT_EQ(measured > 0, has_rows);
}

TEST_P(LongRows, LongColumnsMeetTheContract) {
  const auto [first, end] = long_columns(GetParam().first);
  EXPECT_GT(check("long_rows", first, end)[0].measured, 0);
}

INSTANTIATE_TEST_SUITE_P(Kernels, Contract, ::testing::ValuesIn(kernels()), kernel_name);
INSTANTIATE_TEST_SUITE_P(Kernels, LongRows, ::testing::ValuesIn(one_kernel_per_arithmetic()),
                         kernel_name);

}  // namespace
}  // namespace lastbit::accuracy
