// Between named attributes, which the harness works with, and the kernels' struct of options.
#pragma once

#include <map>
#include <string>

#include "lastbit/call.h"
#include "oracle/attributes.h"

namespace lastbit::accuracy {

using oracle::attribute;
using oracle::Attribute;
using oracle::Attributes;

using NamedTensors = std::map<std::string, Tensor, std::less<>>;

/// Those of the options that the op takes, but for tensors and for any that are not set.
Attributes attributes_of(const Signature& op, const Options& options = {});

/// The call's inputs, and those of its options that are tensors, under the op's names.
NamedTensors tensors_of(const Signature& op, const Call& call);

/// The inverse of those two. Throws std::invalid_argument if an input is missing, or if the op
/// takes no argument of some name or type.
Call call_of(const Signature& op, const NamedTensors& tensors, const Attributes& attributes);

}  // namespace lastbit::accuracy
