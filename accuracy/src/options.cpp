#include "accuracy/options.h"

#include <algorithm>

#include "accuracy/format.h"
#include "core/text.h"
#include "json.h"
#include "tensor/elements.h"

namespace lastbit {
namespace {

Tensor index_tensor(const Shape& shape, const Shape& values, DType dtype) {
  if (dtype != DType::int32 && dtype != DType::int64) {
    throw std::invalid_argument(
        text("boundaries have dtype ", name(dtype), ", not int32 or int64"));
  }
  const Tensor counted = Tensor::view(const_cast<std::int64_t*>(values.data()), dtype, shape);
  if (counted.numel() != std::ssize(values)) {
    throw std::invalid_argument(
        text("boundaries of shape ", to_string(shape), " cannot have ", values.size(), " values"));
  }
  Tensor tensor = Tensor::empty(shape, dtype);
  if (dtype == DType::int64) {
    std::ranges::copy(values, reinterpret_cast<std::int64_t*>(tensor.data()));
    return tensor;
  }
  std::ranges::transform(values, reinterpret_cast<std::int32_t*>(tensor.data()), [](auto value) {
    if (!std::in_range<std::int32_t>(value)) {
      throw std::invalid_argument(text(value, " is not a value of int32"));
    }
    return static_cast<std::int32_t>(value);
  });
  return tensor;
}

std::optional<double> number_at(const nlohmann::json& json, const char* key) {
  if (!json.contains(key)) return {};
  const std::string number = json.at(key);
  const std::optional<double> value = accuracy::parse_number(number);
  if (!value) {
    throw std::invalid_argument(text(key, " is '", number, "', which is not a number"));
  }
  return value;
}

std::optional<Tensor> boundaries_at(const nlohmann::json& json, const char* key) {
  if (!json.contains(key)) return {};
  const nlohmann::json& given = json.at(key);
  return index_tensor(given.at("shape"), given.at("values"),
                      parse_dtype(given.at("dtype").get<std::string>()));
}

}  // namespace

// Only the first three are always written, so that a call which needs no others keeps its hash.
void to_json(nlohmann::json& json, const Options& options) {
  json = {
      {"dim", options.dim}, {"keepdim", options.keepdim}, {"reduction", name(options.reduction)}};
  if (options.beta != 1) json["beta"] = accuracy::hex(options.beta);
  if (options.correction != 1) json["correction"] = accuracy::hex(options.correction);
  const Segmentation& segments = options.segments;
  const std::optional<Tensor>& given = segments.lengths ? segments.lengths : segments.offsets;
  if (!given) return;
  json[segments.lengths ? "lengths" : "offsets"] = {
      {"dtype", name(given->dtype())},
      {"shape", given->shape()},
      {"values", accuracy::segments_of(segments).values}};
  json["reduce"] = name(options.reduce);
  json["axis"] = segments.axis;
  json["unsafe"] = segments.unsafe;
  if (segments.initial) json["initial"] = accuracy::hex(*segments.initial);
}

void from_json(const nlohmann::json& json, Options& options) {
  options = {json.at("dim"),
             json.at("keepdim"),
             parse_reduction(json.at("reduction").get<std::string>()),
             number_at(json, "beta").value_or(1),
             number_at(json, "correction").value_or(1),
             parse_reduce(json.value("reduce", "sum")),
             {boundaries_at(json, "lengths"), boundaries_at(json, "offsets"),
              json.value("axis", std::int64_t{0}), json.value("unsafe", false),
              number_at(json, "initial")}};
}

namespace accuracy {

oracle::Segments segments_of(const Segmentation& segmentation) {
  const bool are_lengths = segmentation.lengths.has_value();
  const std::optional<Tensor>& given = are_lengths ? segmentation.lengths : segmentation.offsets;
  if (!given) return {};
  return {given->shape(),
          read_indices("segment_reduce", are_lengths ? "lengths" : "offsets", *given), are_lengths};
}

void set_segments(Segmentation& segmentation, const oracle::Segments& segments, DType dtype) {
  segmentation.lengths = segmentation.offsets = std::nullopt;
  (segments.are_lengths ? segmentation.lengths : segmentation.offsets) =
      index_tensor(segments.shape, segments.values, dtype);
}

std::string to_json(const Options& options) { return dump(options); }

}  // namespace accuracy
}  // namespace lastbit
