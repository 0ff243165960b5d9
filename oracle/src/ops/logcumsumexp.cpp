#include "complex_sum.h"
#include "real_sum.h"

namespace lastbit::oracle {
namespace {

// Prefixes after the last undecided one are not needed at this precision.
std::size_t needed_length(const Row& row) {
  std::size_t length = row.length();
  while (length > 0 && row.is_decided(length - 1)) --length;
  return length;
}

void evaluate_real(Row& row) {
  RealSum sum;
  for (std::size_t i = 0, length = needed_length(row); i < length; ++i) {
    sum.add(row.real(i));
    if (!row.is_decided(i)) row.put(i, sum.log(row));
  }
}

void evaluate_complex(Row& row) {
  ComplexSum sum;
  for (std::size_t i = 0, length = needed_length(row); i < length; ++i) {
    sum.add(row.real(i), row.imag(i));
    if (!row.is_decided(i)) sum.put_log(row, i);
  }
}

void evaluate(Row& row) { row.is_complex() ? evaluate_complex(row) : evaluate_real(row); }

const Define kDefinition({"logcumsumexp", along_dim, evaluate});

}  // namespace
}  // namespace lastbit::oracle
