#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <gnu/libc-version.h>

#include "calls/ops.h"
#include "core/text.h"
#include "subjects/adapters.h"

namespace lastbit::accuracy {
namespace {

template <class T>
void apply(T (*function)(T), const Tensor& in, const T* from, const Tensor& out, T* to,
           std::size_t dim) {
  if (dim == in.rank()) {
    *to = function(*from);
    return;
  }
  const std::int64_t size = in.shape()[dim];
  const std::int64_t in_step = in.strides()[dim];
  const std::int64_t out_step = out.strides()[dim];
  if (dim + 1 == in.rank()) {
    for (std::int64_t i = 0; i < size; ++i) to[i * out_step] = function(from[i * in_step]);
    return;
  }
  for (std::int64_t i = 0; i < size; ++i) {
    apply(function, in, from + i * in_step, out, to + i * out_step, dim + 1);
  }
}

template <class T>
void apply(T (*function)(T), const Tensor& in, const Tensor& out) {
  apply(function, in, reinterpret_cast<const T*>(in.data()), out, reinterpret_cast<T*>(out.data()),
        0);
}

}  // namespace

Provider from_scalars(std::string name, std::string description,
                      std::function<ScalarFunction(const std::string&)> lookup) {
  const auto run = [lookup](const Call& call, const Tensor& out) {
    const ScalarFunction function = lookup(call.op);
    if (out.dtype() == DType::float32) return apply(function.in_float, call.inputs[0], out);
    apply(function.in_double, call.inputs[0], out);
  };
  const auto offers = [lookup = std::move(lookup)](const std::string& op, DType dtype) {
    if (!is_function(op) || arguments(op).takes("beta")) return false;
    return dtype == DType::float32 ? lookup(op).in_float != nullptr
                                   : dtype == DType::float64 && lookup(op).in_double != nullptr;
  };
  return {{std::move(name), std::move(description), run}, offers};
}

Provider c_library() {
  void* library = dlopen(LIBM_SO, RTLD_NOW);
  return from_scalars("libm", text("glibc ", gnu_get_libc_version()),
                      [library](const std::string& op) {
                        return ScalarFunction{
                            reinterpret_cast<float (*)(float)>(dlsym(library, (op + "f").c_str())),
                            reinterpret_cast<double (*)(double)>(dlsym(library, op.c_str()))};
                      });
}

}  // namespace lastbit::accuracy
