#include "calls/attributes.h"

#include <type_traits>

#include "core/options.h"
#include "core/text.h"

namespace lastbit::accuracy {
namespace {

template <class Field>
constexpr bool kIsTensor = std::is_same_v<Field, std::optional<Tensor>>;

template <class Field>
std::optional<Attribute> attribute_from(const Field& field) {
  if constexpr (std::is_enum_v<Field>) {
    return std::string(name(field));
  } else if constexpr (kIsTensor<Field>) {
    return {};
  } else {
    return field;
  }
}

// Returns whether the attribute has the field's type.
template <class Field>
bool assign(const Attribute& given, Field& field) {
  if constexpr (std::is_enum_v<Field>) {
    const auto* word = std::get_if<std::string>(&given);
    if (word != nullptr) parse_option(*word, field);
    return word != nullptr;
  } else if constexpr (std::is_same_v<Field, std::optional<double>>) {
    return assign(given, field.emplace());
  } else if constexpr (kIsTensor<Field>) {
    return false;
  } else {
    const auto* value = std::get_if<Field>(&given);
    if (value != nullptr) field = *value;
    return value != nullptr;
  }
}

}  // namespace

Attributes attributes_of(const Signature& op, const Options& options) {
  Attributes found;
  for_each_option(options, [&](std::string_view option, const auto& field) {
    if (!op.takes(option)) return;
    if (std::optional<Attribute> value = attribute_from(field)) found.emplace(option, *value);
  });
  return found;
}

NamedTensors tensors_of(const Signature& op, const Call& call) {
  NamedTensors found;
  for (std::size_t i = 0; i < op.inputs.size(); ++i) found.emplace(op.inputs[i], call.inputs.at(i));
  for_each_option(call.options, [&]<class Field>(std::string_view option, const Field& field) {
    if constexpr (kIsTensor<Field>) {
      if (field && op.takes(option)) found.emplace(option, *field);
    }
  });
  return found;
}

Call call_of(const Signature& op, const NamedTensors& tensors, const Attributes& attributes) {
  Call call{op.name, {}};
  for (const std::string& input : op.inputs) {
    if (!tensors.contains(input)) throw std::invalid_argument(text(op.name, " needs ", input));
    call.inputs.push_back(tensors.at(input));
  }
  std::size_t used = op.inputs.size();
  for_each_option(call.options, [&]<class Field>(std::string_view option, Field& field) {
    if (!op.takes(option)) return;
    if (const auto given = attributes.find(option); given != attributes.end()) {
      if (!assign(given->second, field)) {
        throw std::invalid_argument(text(op.name, ": ", option, " has the wrong type"));
      }
      ++used;
    } else if constexpr (kIsTensor<Field>) {
      if (const auto tensor = tensors.find(option); tensor != tensors.end()) field = tensor->second;
      used += field ? 1 : 0;
    }
  });
  if (used != tensors.size() + attributes.size()) {
    throw std::invalid_argument(text(op.name, " takes only ", join(op.inputs),
                                     op.options.empty() ? "" : ", ", join(op.options)));
  }
  return call;
}

}  // namespace lastbit::accuracy
