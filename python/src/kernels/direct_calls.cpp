// The fast path from Python to the kernels, for plain host arrays of one library and options of
// built-in types. It declines every other call, which lastbit/_kernels/calls.py then converts or
// refuses. A call with the layouts and options of a recent one takes its plan, and allocates only
// its result.
#include <memory>
#include <utility>

#include "bindings.h"
#include "core/float_mode.h"
#include "kernels/host_arrays.h"
#include "kernels/plain_values.h"
#include "kernels/recent_calls.h"

namespace lastbit::python {
namespace {

// A kernel ends within microseconds on so few elements, too soon for another thread to gain from
// the interpreter's lock.
constexpr std::int64_t kFewElements = 1024;

// What a thread keeps from call to call, so that its vectors need no new memory.
struct Workspace {
  // The inputs, and then the output.
  std::array<HostArray, kMaxOperands> arrays;
  Options options;
  RecentCalls recent;
};

// Takes the thread's workspace for one call. A call can run Python code, such as a finaliser or a
// mode of PyTorch, that makes another call; that one finds none, and makes its own.
class WorkspaceLease {
 public:
  WorkspaceLease() : held_(home_ ? std::move(home_) : std::make_unique<Workspace>()) {}
  ~WorkspaceLease() { home_ = std::move(held_); }
  WorkspaceLease(const WorkspaceLease&) = delete;
  WorkspaceLease& operator=(const WorkspaceLease&) = delete;

  Workspace& operator*() const { return *held_; }

 private:
  static std::unique_ptr<Workspace>& of_this_thread() {
    thread_local std::unique_ptr<Workspace> workspace;
    return workspace;
  }

  std::unique_ptr<Workspace>& home_ = of_this_thread();
  std::unique_ptr<Workspace> held_;
};

template <class Field>
bool read_field(const auto& library, nb::handle value, Field& field) {
  if constexpr (std::is_enum_v<Field>) {
    std::string_view word;
    return nb::try_cast(value, word) && (parse_option(word, field), true);
  } else if constexpr (std::is_same_v<Field, std::optional<Tensor>>) {
    HostArray array;
    if (library.describe(value, false, array)) field = array.tensor();
    return value.is_none() || field;
  } else if constexpr (std::is_same_v<Field, std::optional<double>>) {
    return value.is_none() || read(value, field.emplace());
  } else {
    return read(value, field);
  }
}

bool read_options(const auto& library, const nb::dict& given, Options& options) {
  // Only the memory of the last call's dims is kept.
  options.dim.clear();
  options = {.dim = std::move(options.dim)};
  for (const auto [key, value] : given) {
    const auto wanted = nb::cast<std::string_view>(key);
    bool is_read = false;
    for_each_option(options, [&, from = value](std::string_view option, auto& field) {
      if (option == wanted) is_read = read_field(library, from, field);
    });
    if (!is_read) return false;
  }
  return true;
}

Call call_of(const Op& op, std::span<const HostArray> inputs, const Options& options) {
  Call call{op.name, {}, options};
  call.inputs.reserve(inputs.size());
  for (const HostArray& input : inputs) call.inputs.push_back(input.tensor());
  return call;
}

Outline outline_of(const Op& op, const Call& call) {
  const StandardFloatMode mode;
  return check_call(op, op.geometry, call);
}

void move_to(PlannedCall& call, std::span<const HostArray> inputs, const HostArray& output) {
  std::array<void*, kMaxOperands> addresses{};
  std::ranges::transform(inputs, addresses.begin(), &HostArray::data);
  call.rebind({addresses.data(), inputs.size()}, output.data);
}

// Returns the result, or None.
template <class Library>
nb::object try_call(const Library& library, std::string_view name, const nb::tuple& given,
                    nb::object out, const nb::dict& given_options) {
  const Op& op = find_op(name);
  const std::size_t count = op.inputs.size();
  if (given.size() != count) return nb::none();
  const WorkspaceLease lease;
  Workspace& space = *lease;
  for (std::size_t index = 0; index < count; ++index) {
    if (!library.describe(given[index], false, space.arrays[index])) return nb::none();
  }
  const std::span<const HostArray> inputs(space.arrays.data(), count);
  HostArray& output = space.arrays[count];
  const bool has_out = !out.is_none();
  if (!read_options(library, given_options, space.options) ||
      (has_out && !library.describe(out, true, output))) {
    return nb::none();
  }

  const auto allocate = [&](const Shape& shape, DType dtype) {
    out = library.allocate(given[op.primary()], inputs[op.primary()], shape, dtype);
    return library.describe(out, true, output);
  };
  const auto run = [&](const PlannedCall& call) {
    if (has_out) library.mark_written(out);
    std::optional<nb::gil_scoped_release> others_may_run;
    if (call.elements() > kFewElements) others_may_run.emplace();
    call.run();
  };

  const std::span<const HostArray> keyed(space.arrays.data(), has_out ? count + 1 : count);
  if (PlannedCall* known = space.recent.find(op, space.options, keyed)) {
    const Tensor& planned = known->output();
    // A mode of PyTorch can answer an allocation with any tensor.
    if (!has_out &&
        !(allocate(planned.shape(), planned.dtype()) && output.is_laid_out_as(planned))) {
      return nb::none();
    }
    move_to(*known, inputs, output);
    run(*known);
    return out;
  }
  Call call = call_of(op, inputs, space.options);
  Outline outline = outline_of(op, call);
  if (!has_out && !allocate(outline.shape, outline.dtype)) return nb::none();
  PlannedCall planned(op, std::move(call), std::move(outline), output.tensor());
  run(planned);
  if (planned.can_rebind()) space.recent.keep(std::move(planned));
  return out;
}

template <class Library>
nb::class_<Library> bind_library(nb::module_& module, const char* name) {
  return nb::class_<Library>(module, name)
      .def("try_call", try_call<Library>, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace

void bind_direct_calls(nb::module_& module) {
  bind_library<NumPyArrays>(module, "NumPyArrays").def(nb::init<const nb::module_&>());
  bind_library<TorchTensors>(module, "TorchTensors")
      .def(nb::init<const nb::module_&, nb::handle>(), "torch"_a, "exchange"_a.none());
}

}  // namespace lastbit::python
