// The call of a saved case is either refused, or can be written, read back and laid out in memory.
#include <stdexcept>

#include "accuracy/scenario.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace lastbit::accuracy;
  std::optional<Scenario> scenario;
  try {
    scenario = scenario_from_json({data, data + size});
  } catch (const std::invalid_argument&) {
    return 0;
  }
  const std::string written = to_json(*scenario);
  if (to_json(scenario_from_json(written)) != written) throw std::logic_error(written);
  for (std::size_t i = 0; i < scenario->inputs.size(); ++i) {
    const Storage stored(scenario->inputs[i], scenario->dtype, scenario->layout(i));
    if (!stored.has_intact_surroundings()) throw std::logic_error(written);
  }
  return 0;
}
