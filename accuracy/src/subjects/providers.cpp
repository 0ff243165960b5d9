#include <dlfcn.h>
#include <link.h>

#include <map>

#include "core/text.h"
#include "subjects/adapters.h"

namespace lastbit::accuracy {
namespace {

// A forced target, a naive variant or a CUDA kernel, for whichever ops have one of this name.
Provider variant_named(const std::string& name) {
  std::map<std::string, Subject> by_op;
  for (const Signature& op : signatures()) {
    for (const Subject& subject : subjects(op.name)) {
      if (subject.name == name) by_op.emplace(op.name, subject);
    }
  }
  if (by_op.empty()) throw std::invalid_argument(text("unknown subject '", name, "'"));
  Subject subject = by_op.begin()->second;
  subject.run = [by_op](const Call& call, const Tensor& out) { by_op.at(call.op).run(call, out); };
  return {subject, [by_op](const std::string& op, DType dtype) {
            return by_op.contains(op) && signature(op).accepts(dtype) && !is_float8(dtype);
          }};
}

}  // namespace

Provider built_in(const std::string& name) {
  if (name == "lastbit") return from_abi(name, lastbit_kernels);
  if (name == "libm") return c_library();
  if (name == "boost") return boost_math();
  return variant_named(name);
}

Provider from_library(const std::string& path, const std::string& symbol) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* address = library == nullptr ? nullptr : dlsym(library, symbol.c_str());
  if (address == nullptr) {
    const char* reason = dlerror();
    throw std::invalid_argument(reason == nullptr ? "the symbol is null" : reason);
  }
  const std::string name = text(path, ':', symbol);

  // The symbol table says which it is. A function chosen at load time may have no entry of its own.
  Dl_info place{};
  ElfW(Sym)* entry = nullptr;
  dladdr1(address, &place, reinterpret_cast<void**>(&entry), RTLD_DL_SYMENT);
  if (entry != nullptr && ELF64_ST_TYPE(entry->st_info) == STT_OBJECT) {
    if (entry->st_size < sizeof(lastbit_subject)) {
      throw std::invalid_argument("it is a variable, but too small to be a lastbit_subject");
    }
    return from_abi(name, *static_cast<const lastbit_subject*>(address));
  }
  Provider plain = from_scalars(name, "a plain C function", [address](const std::string&) {
    return ScalarFunction{reinterpret_cast<float (*)(float)>(address),
                          reinterpret_cast<double (*)(double)>(address)};
  });
  plain.is_untyped = true;
  return plain;
}

}  // namespace lastbit::accuracy
