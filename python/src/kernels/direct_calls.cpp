// The fast path from Python to the kernels, for plain host arrays of one library and options of
// built-in types. It declines every other call, which
// lastbit/_kernels/calls.py then converts or refuses.
#include <algorithm>
#include <bit>

#include "bindings.h"
#include "core/options.h"

namespace lastbit::python {
namespace {

nb::str interned(const char* name) { return nb::steal<nb::str>(PyUnicode_InternFromString(name)); }

bool is_true(const nb::object& value) { return value.ptr() == Py_True; }

// Each of these reads a value, or returns false.
bool read(nb::handle from, std::int64_t& to) {
  return PyLong_CheckExact(from.ptr()) && nb::try_cast(from, to);
}

bool read(nb::handle from, bool& to) { return nb::try_cast(from, to, false); }

bool read(nb::handle from, double& to) {
  return (PyFloat_CheckExact(from.ptr()) || PyLong_CheckExact(from.ptr())) &&
         nb::try_cast(from, to);
}

bool read(nb::handle from, Shape& to) {
  if (!nb::isinstance<nb::tuple>(from)) return read(from, to.emplace_back());
  const auto several = nb::borrow<nb::tuple>(from);
  to.resize(several.size());
  for (std::size_t i = 0; i < to.size(); ++i) {
    if (!read(several[i], to[i])) return false;
  }
  return true;
}

nb::tuple tuple_of(const Shape& shape) { return nb::tuple(nb::cast(shape)); }

class NumPyArrays {
 public:
  explicit NumPyArrays(const nb::module_& numpy)
      : type_(numpy.attr("ndarray")), empty_(numpy.attr("empty")) {}

  [[nodiscard]] std::optional<Tensor> view(nb::handle array, bool is_output) const {
    return array.type().is(type_) ? try_borrow(array, is_output) : std::nullopt;
  }

  [[nodiscard]] nb::object allocate(nb::handle /*model*/, const Tensor& /*its_view*/,
                                    const Shape& shape, DType dtype) const {
    return empty_(tuple_of(shape), name(dtype));
  }

  static void mark_written(nb::handle /*array*/) {}

 private:
  nb::object type_;
  nb::object empty_;
};

// These attributes take a fraction of the time of an export through DLPack.
class TorchTensors {
 public:
  explicit TorchTensors(const nb::module_& torch)
      : type_(torch.attr("Tensor")),
        empty_like_(torch.attr("empty_like")),
        is_grad_enabled_(torch.attr("is_grad_enabled")),
        forward_ad_(torch.attr("autograd").attr("forward_ad")),
        increment_version_(torch.attr("autograd").attr("graph").attr("increment_version")) {
    for (const DType dtype : kDTypes) dtypes_.emplace(dtype, torch.attr(nb::cast(name(dtype))));
    dtypes_.emplace(DType::int32, torch.attr("int32"));
    dtypes_.emplace(DType::int64, torch.attr("int64"));
  }

  [[nodiscard]] std::optional<Tensor> view(nb::handle array, bool /*is_output*/) const {
    if (!array.type().is(type_) || may_have_tangents() || !is_true(array.attr(is_cpu_)) ||
        (is_true(array.attr(requires_grad_)) && is_true(is_grad_enabled_())) ||
        is_true(array.attr(is_neg_)())) {
      return {};
    }
    const nb::object dtype = array.attr(dtype_);
    const auto known =
        std::ranges::find_if(dtypes_, [&](const auto& each) { return each.second.is(dtype); });
    if (known == dtypes_.end() || (is_complex(known->first) && is_true(array.attr(is_conj_)()))) {
      return {};
    }
    try {
      const auto address = nb::cast<std::uintptr_t>(array.attr(data_ptr_)());
      Shape shape;
      Shape strides;
      if (address == 0 || !read(array.attr(shape_), shape) ||
          !read(array.attr(stride_)(), strides)) {
        return {};
      }
      return Tensor::view(std::bit_cast<void*>(address), known->first, std::move(shape),
                          std::move(strides));
    } catch (const nb::python_error&) {
      // It is sparse or nested, or otherwise has no strided memory.
      return {};
    }
  }

  [[nodiscard]] nb::object allocate(nb::handle model, const Tensor& its_view, const Shape& shape,
                                    DType dtype) const {
    if (dtype != its_view.dtype()) {
      return model.attr(new_empty_)(tuple_of(shape), nb::arg("dtype") = dtypes_.at(dtype));
    }
    const bool is_alike = shape == its_view.shape() && its_view.is_contiguous();
    return is_alike ? empty_like_(model) : model.attr(new_empty_)(tuple_of(shape));
  }

  void mark_written(nb::handle array) const { increment_version_(array); }

 private:
  // Asking each tensor for its tangent would cost as much as a small call. There are none outside a
  // dual level, which PyTorch numbers from 0. Should it rename this counter, Python does ask.
  [[nodiscard]] bool may_have_tangents() const {
    std::int64_t level = 0;
    return !read(nb::getattr(forward_ad_, current_level_, nb::none()), level) || level >= 0;
  }

  nb::object type_;
  nb::object empty_like_;
  nb::object is_grad_enabled_;
  nb::object forward_ad_;
  nb::object increment_version_;
  std::map<DType, nb::object> dtypes_;
  nb::str current_level_ = interned("_current_level");
  nb::str is_cpu_ = interned("is_cpu");
  nb::str requires_grad_ = interned("requires_grad");
  nb::str is_neg_ = interned("is_neg");
  nb::str is_conj_ = interned("is_conj");
  nb::str dtype_ = interned("dtype");
  nb::str data_ptr_ = interned("data_ptr");
  nb::str shape_ = interned("shape");
  nb::str stride_ = interned("stride");
  nb::str new_empty_ = interned("new_empty");
};

template <class Field>
bool read_field(const auto& arrays, nb::handle value, Field& field) {
  if constexpr (std::is_enum_v<Field>) {
    std::string_view word;
    return nb::try_cast(value, word) && (parse_option(word, field), true);
  } else if constexpr (std::is_same_v<Field, std::optional<Tensor>>) {
    field = arrays.view(value, false);
    return value.is_none() || field;
  } else if constexpr (std::is_same_v<Field, std::optional<double>>) {
    return value.is_none() || read(value, field.emplace());
  } else {
    return read(value, field);
  }
}

bool read_option(const auto& arrays, std::string_view key, nb::handle value, Options& options) {
  bool is_read = false;
  for_each_option(options, [&](std::string_view option, auto& field) {
    if (option == key) is_read = read_field(arrays, value, field);
  });
  return is_read;
}

// Returns the result, or None.
template <class Arrays>
nb::object try_call(const Arrays& arrays, std::string op, const nb::tuple& inputs, nb::object out,
                    const nb::dict& options) {
  Call call{std::move(op), {}};
  call.inputs.reserve(inputs.size());
  for (const nb::handle input : inputs) {
    std::optional<Tensor> view = arrays.view(input, false);
    if (!view) return nb::none();
    call.inputs.push_back(std::move(*view));
  }
  for (const auto [key, value] : options) {
    if (!read_option(arrays, nb::cast<std::string_view>(key), value, call.options)) {
      return nb::none();
    }
  }
  const bool is_given = !out.is_none();
  if (!is_given) {
    const std::size_t primary = signature(call.op).primary();
    const Shape shape = output_shape(call);
    out = arrays.allocate(inputs[primary], call.inputs[primary], shape, output_dtype(call));
  }
  const std::optional<Tensor> output = arrays.view(out, true);
  if (!output) return nb::none();
  if (is_given) arrays.mark_written(out);
  {
    const nb::gil_scoped_release others_may_run;
    run(call, output);
  }
  return out;
}

template <class Arrays>
void bind_library(nb::module_& module, const char* name) {
  nb::class_<Arrays>(module, name)
      .def(nb::init<const nb::module_&>())
      .def("try_call", try_call<Arrays>, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace

void bind_direct_calls(nb::module_& module) {
  bind_library<NumPyArrays>(module, "NumPyArrays");
  bind_library<TorchTensors>(module, "TorchTensors");
}

}  // namespace lastbit::python
