#include "fixture.h"

#include <cstring>
#include <map>

#include "cpu/parallel.h"
#include "cuda/runtime.h"

namespace lastbit::perf {
namespace {

void copy(const Call& call, const Tensor& out) {
  const std::byte* from = primary_of(call).data();
  if (out.device().is_cuda()) return cuda::copy(out.device(), out.data(), from, out.nbytes());
  constexpr std::int64_t kBlock = 1 << 18;
  cpu::parallel_for(divide_up(out.nbytes(), kBlock), kBlock, [&](std::int64_t block) {
    const std::int64_t at = block * kBlock;
    std::memcpy(out.data() + at, from + at, std::min(kBlock, out.nbytes() - at));
  });
}

Fixture make_fixture(const Workload& workload, DType dtype, const Size& size) {
  Call call = workload.make(dtype, is_complex(dtype) ? size.complex_elements : size.real_elements);
  for (Tensor& input : call.inputs) {
    if (size.memory != nullptr) input = size.memory->upload(input);
  }
  if (size.memory != nullptr) call.options = size.memory->holding(call.options);
  const Tensor space = Tensor::empty(primary_of(call).shape(), dtype, primary_of(call).device());
  // Touches every page, so that no subject pays for that.
  copy(call, space);
  return {call, space};
}

}  // namespace

Tensor Fixture::output() const {
  return Tensor::view(space.data(), space.dtype(), output_shape(call)).located_on(space.device());
}

const Fixture& fixture(const Workload& workload, DType dtype, const Size& size) {
  static std::map<std::string, Fixture> by_size;
  static std::string current;
  if (const std::string wanted = text(workload.op, workload.name, name(dtype)); wanted != current) {
    by_size.clear();
    current = wanted;
  }
  if (!by_size.contains(size.name)) by_size.emplace(size.name, make_fixture(workload, dtype, size));
  return by_size.at(size.name);
}

Subject copy_subject(const Memory* memory) { return {std::string(kCopy), "", copy, memory}; }

}  // namespace lastbit::perf
