// The two ends of a call to a subject in another process.
#include <algorithm>
#include <cstring>

#include "accuracy/runner.h"
#include "core/text.h"
#include "json.h"

namespace lastbit::accuracy {
namespace {

// Each operand's memory starts on a cache line, so that a layout's alignment is the same each time.
constexpr std::int64_t kAlignment = 64;

}  // namespace

Runner remote(std::span<std::byte> shared, Exchange exchange) {
  return [shared, exchange = std::move(exchange)](const Invocation& call) -> std::optional<Mishap> {
    nlohmann::json request = {{"op", call.op},
                              {"options", call.options},
                              {"dtype", name(call.operands[0].tensor.dtype())}};
    std::vector<std::int64_t> starts;
    std::int64_t used = 0;
    std::int64_t elements = 0;
    for (const auto& [memory, tensor] : call.operands) {
      if (used + memory.nbytes() > std::ssize(shared)) {
        throw std::invalid_argument(
            text("a call's arrays may take ", shared.size(), " bytes; use a smaller case"));
      }
      std::memcpy(&shared[used], memory.data(), memory.nbytes());
      request["operands"].push_back({{"start", used},
                                     {"size", memory.numel()},
                                     {"origin", tensor.data() - memory.data()},
                                     {"shape", tensor.shape()},
                                     {"strides", tensor.strides()}});
      starts.push_back(used);
      elements = std::max(elements, tensor.numel());
      used += (memory.nbytes() + kAlignment - 1) / kAlignment * kAlignment;
    }

    const auto reply = nlohmann::json::parse(exchange(dump(request), elements));
    for (std::size_t i = 0; i < starts.size(); ++i) {
      const Tensor& memory = call.operands[i].memory;
      std::memcpy(memory.data(), &shared[starts[i]], memory.nbytes());
    }
    if (!reply.contains("fault")) return {};
    return Mishap{parse_fault(reply.at("fault").get<std::string>()), reply.at("message")};
  };
}

std::string serve(const Runner& runner, const std::string& request, std::span<std::byte> shared) {
  const auto json = nlohmann::json::parse(request);
  const DType dtype = parse_dtype(json.at("dtype").get<std::string>());
  Invocation call{json.at("op"), json.at("options"), {}};
  for (const nlohmann::json& operand : json.at("operands")) {
    std::byte* start = &shared[operand.at("start").get<std::size_t>()];
    call.operands.push_back(
        {Tensor::view(start, dtype, {operand.at("size").get<std::int64_t>()}),
         Tensor::view(start + operand.at("origin").get<std::int64_t>(), dtype,
                      operand.at("shape").get<Shape>(), operand.at("strides").get<Shape>())});
  }
  const std::optional<Mishap> mishap = runner(call);
  return mishap ? dump({{"fault", name(mishap->fault)}, {"message", mishap->message}}) : "{}";
}

}  // namespace lastbit::accuracy
