// A witness in a stored run is either refused, or can be explained.
#include <nlohmann/json.hpp>

#include "accuracy/explain.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace lastbit::accuracy;
  Witness witness;
  try {
    witness = witness_from_json({data, data + size});
  } catch (const nlohmann::json::exception&) {
    return 0;
  }
  explain(witness, lastbit::kDTypes[size % lastbit::kDTypes.size()]);
  return 0;
}
