#include "grading/chart.h"

#include <algorithm>
#include <cmath>

#include "calls/storage.h"
#include "core/text.h"

namespace lastbit::accuracy {
namespace {

// Short in JSON, and never below the error.
double rounded_up(double ulps) {
  return ulps < 100 ? std::ceil(ulps * 100) / 100 : std::ceil(ulps);
}

}  // namespace

Chart draw(Chart chart, const Grader& grader, const Tensor& output,
           const std::optional<Budget>& budget) {
  std::vector<Grader::Place> last;
  grader.for_each_place([&](const Grader::Place& place) {
    last.resize(place.row + 1);
    last.back() = place;
  });
  const oracle::Array values = read_array(output);
  const auto cells = static_cast<std::size_t>(chart.columns * chart.rows);
  chart.ulps.assign(cells, 0);

  for (Grader::Place place : last) {
    const std::size_t cell = place.row / (last.size() / cells);
    std::string expected;
    std::string got;
    for (const bool is_phase : {false, true}) {
      place.is_imag = is_phase;
      const Rules rules = grader.rules(place, budget);
      const double value = grader.value(values, place);
      const Grade result = grade(value, grader.reference(place), rules);
      if (result.error)
        chart.ulps[cell] = std::max(chart.ulps[cell], rounded_up(result.error->ulps));
      if (result.convention != Convention::none)
        chart.remarks.emplace(cell, name(result.convention));
      if (result.fault) chart.remarks[cell] = name(*result.fault);

      const auto part = [&](double x) {
        return text(is_phase ? ", " : "(", decimal(x, rules.format), is_phase ? ")" : "");
      };
      expected += part(correctly_rounded(grader.reference(place), rules.format));
      got += part(value);
    }
    if (chart.labels.empty()) continue;
    chart.expected.push_back(expected);
    chart.got.push_back(got);
  }
  return chart;
}

}  // namespace lastbit::accuracy
