// Prints a checksum of the results of every op in every dtype, on inputs that are the same on any
// machine. ci/check-aarch64 compares two architectures by them, as the oracle runs on only one.
#include <boost/crc.hpp>
#include <cmath>
#include <iostream>
#include <random>

#include "../support.h"

namespace lastbit::testing {
namespace {

struct Exponents {
  int least;
  int most;
};

constexpr Exponents kOrdinary = {-2, 4};
// Values whose exponentials overflow or underflow, and the whole of float32 and of float64.
constexpr Exponents kExtremes[] = {{-20, 10}, {-150, 129}, {-1075, 1025}};

// Exact arithmetic only. The library's distributions call libm, whose last bit can vary.
void refill(const Tensor& tensor, Exponents exponents, std::mt19937_64& generator) {
  const unsigned count = exponents.most - exponents.least + 1;
  naive::with_real_type(part_dtype(tensor.dtype()), [&]<class T>(T) {
    auto* values = reinterpret_cast<T*>(tensor.data());
    for (std::int64_t i = 0; i < tensor.numel() * (is_complex(tensor.dtype()) ? 2 : 1); ++i) {
      const auto significand = static_cast<double>(static_cast<std::int64_t>(generator()) >> 10);
      const int exponent = exponents.least + static_cast<int>(generator() % count);
      values[i] = T(std::ldexp(significand, exponent - 53));
    }
  });
}

void print_digest(const Signature& op, DType dtype, const Workload& workload, Exponents exponents) {
  const Call call = random_call(op, dtype, workload.shape, workload.options);
  std::mt19937_64 generator(1);
  for (const Tensor& input : call.inputs) refill(input, exponents, generator);
  const auto bits = bits_of(run(call));
  boost::crc_32_type digest;
  digest.process_bytes(bits.data(), bits.size());
  std::cout << op.name << ' ' << name(dtype) << ' ' << to_string(workload.shape) << " up to 2^"
            << exponents.most << ": " << digest.checksum() << '\n';
}

void print_digests(const Signature& op, DType dtype) {
  for (const Workload& workload : kWorkloads) print_digest(op, dtype, workload, kOrdinary);
  // Extremes would swamp a long row, and so hide any difference.
  const Workload short_rows = {{2'000, 3}, {.dim = {1}, .reduction = Reduction::none}};
  for (const Exponents exponents : kExtremes) print_digest(op, dtype, short_rows, exponents);
}

}  // namespace
}  // namespace lastbit::testing

int main() {
  for (const lastbit::Signature& op : lastbit::signatures()) {
    for (const lastbit::DType dtype : lastbit::kDTypes) {
      if (op.accepts(dtype)) lastbit::testing::print_digests(op, dtype);
    }
  }
}
