// Grading arrays that are already computed: by MPFR alone, or screened on all threads.
#include "screening/grade_output.h"

#include <algorithm>
#include <cstring>

#include "calls/describe.h"
#include "calls/storage.h"
#include "calls/test_case.h"
#include "core/float_mode.h"
#include "core/text.h"
#include "cpu/parallel.h"
#include "grading/grader.h"
#include "screening/screening.h"

namespace lastbit::accuracy {
namespace {

// MPFR alone takes some tens of milliseconds for this many.
constexpr std::size_t kMostUnscreened = 1 << 13;
// A block's inputs, outputs and estimates stay in the second-level cache.
constexpr std::size_t kBlockElements = 1 << 12;
// Fixed, so that the thread count changes no figure.
constexpr std::size_t kTasks = 64;

// A tensor broadcast to a shape, and read by the row-major index of its elements.
class Reader {
 public:
  Reader(const Tensor& tensor, const Shape& shape)
      : tensor_(tensor), shape_(shape), strides_(shape.size()) {
    require_host(tensor);
    const std::size_t missing = shape.size() - tensor.rank();
    const Shape dense = contiguous_strides(shape);
    for (std::size_t dim = missing; dim < shape.size(); ++dim) {
      strides_[dim] = tensor.shape()[dim - missing] == 1 ? 0 : tensor.strides()[dim - missing];
    }
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
      is_dense_ = is_dense_ && (shape[dim] == 1 || strides_[dim] == dense[dim]);
    }
  }

  /// Sets values[i] to the element at indices[i].
  void read(const std::vector<std::size_t>& indices, std::vector<double>& values) {
    const std::int64_t size = item_size(tensor_.dtype());
    packed_.resize(indices.size() * size);
    if (size == 4) pack<4>(indices);
    if (size == 2) pack<2>(indices);
    if (size == 1) pack<1>(indices);
    if (size == 8) pack<8>(indices);
    read_elements(packed_.data(), tensor_.dtype(), values);
  }

 private:
  template <std::int64_t kSize>
  void pack(const std::vector<std::size_t>& indices) {
    const std::byte* data = tensor_.data();
    std::byte* to = packed_.data();
    for (const std::size_t index : indices) {
      std::memcpy(to, data + offset(static_cast<std::int64_t>(index)) * kSize, kSize);
      to += kSize;
    }
  }

  [[nodiscard]] std::int64_t offset(std::int64_t index) const {
    if (is_dense_) return index;
    std::int64_t sum = 0;
    for (std::size_t dim = shape_.size(); dim-- > 0; index /= shape_[dim]) {
      sum += index % shape_[dim] * strides_[dim];
    }
    return sum;
  }

  Tensor tensor_;
  Shape shape_;
  Shape strides_;
  bool is_dense_ = true;
  std::vector<std::byte> packed_;
};

void screen_rows(const Call& call, const Tensor& output, const oracle::Solution& layout,
                 std::size_t first, std::size_t end, Screening& screening) {
  const oracle::Rows& rows = layout.rows;
  std::vector<Reader> inputs;
  inputs.reserve(call.inputs.size());
  for (const Tensor& input : call.inputs) inputs.emplace_back(input, rows.shape());
  Reader results(output, output.shape());
  RowBlock block =
      RowBlock::of(call.op, output.dtype(), attributes_of(arguments(call.op), call.options));
  std::vector<std::size_t> indices;

  const std::size_t step = std::max<std::size_t>(kBlockElements / rows.length(), 1);
  for (std::size_t start = first; start < end; start += step) {
    const std::size_t count = std::min(step, end - start);
    block.first_row = static_cast<std::int64_t>(start);
    block.resize(std::int64_t(count), std::int64_t(rows.length()), layout.reduces);
    indices.resize(count * rows.length());
    for (std::size_t row = 0, at = 0; row < count; ++row) {
      for (std::size_t i = 0; i < rows.length(); ++i) indices[at++] = rows.index(start + row, i);
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      inputs[i].read(indices, block.problem.inputs[i].real);
    }
    if (layout.reduces) {
      indices.resize(count);
      for (std::size_t row = 0; row < count; ++row) indices[row] = start + row;
    }
    results.read(indices, block.got);
    screening.add(block);
  }
}

Summary grade_screened(const Call& call, const TestCase& blank, const Tensor& output, DTypes dtypes,
                       const std::optional<Budget>& budget) {
  const Node& node = blank.program.nodes[0];
  const oracle::Solution layout = lay_out(blank, node);
  const std::size_t rows = layout.rows.count();
  const std::size_t tasks = std::min(kTasks, rows);
  std::vector<Screening> parts;
  parts.reserve(tasks);
  for (std::size_t task = 0; task < tasks; ++task) {
    parts.emplace_back(call.op, dtypes, node.attributes, budget, task);
  }
  cpu::parallel_for(std::int64_t(tasks), cpu::kTaskElements, [&](std::int64_t task) {
    screen_rows(call, output, layout, rows * task / tasks, rows * (task + 1) / tasks, parts[task]);
  });
  for (std::size_t task = 1; task < tasks; ++task) parts[0].merge(parts[task]);

  Summary summary = parts[0].finish();
  summary.calls = 1;
  for (auto& [key, witness] : summary.witnesses) {
    const auto row = static_cast<std::size_t>(witness.index[0]);
    witness.index =
        unravel(layout.reduces ? row : layout.rows.index(row, witness.index[1]), layout.shape);
    witness.call = describe_call(blank);
    for (const Input& input : blank.inputs) witness.dtypes[input.name] = input.dtype;
  }
  return summary;
}

}  // namespace

Summary grade_output(const Call& call, const Tensor& output, const std::optional<Budget>& budget,
                     std::optional<DType> output_dtype) {
  const StandardFloatMode mode;
  const auto [shape, usual] = output_type(call);
  const DType dtype = output_dtype.value_or(usual);
  const DTypes dtypes(usual, dtype);
  const TestCase blank = named_op(call, Values::integers_only);
  Summary summary = Summary::of_call(budget);
  const auto refuse = [&](Fault fault, std::string_view what, std::string_view got,
                          std::string_view expected) {
    Witness witness;
    witness.call = describe_call(blank);
    add_call_fault(summary, {fault, text("the output has ", what, " ", got, ", not ", expected)},
                   witness);
  };
  if (output.shape() != shape) {
    refuse(Fault::wrong_shape, "shape", to_string(output.shape()), to_string(shape));
  }
  if (output.dtype() != dtype)
    refuse(Fault::wrong_dtype, "dtype", name(output.dtype()), name(dtype));
  if (!summary.faults.empty()) return summary;

  const bool is_large = oracle::element_count(domain_of(blank)) > kMostUnscreened;
  summary = is_large && can_screen(call.op, dtypes)
                ? grade_screened(call, blank, output, dtypes, budget)
                : Grader(with_output(named_op(call), dtypes)).grade(output, budget);
  summary.judge_as_a_whole();
  return summary;
}

}  // namespace lastbit::accuracy
