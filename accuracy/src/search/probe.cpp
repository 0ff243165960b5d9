#include "search/probe.h"

#include <algorithm>
#include <cmath>

#include "accuracy/options.h"
#include "accuracy/suite.h"
#include "core/text.h"
#include "describe.h"
#include "search/rough_metric.h"

namespace lastbit::accuracy {
namespace {

// A screen may suspect a fault that MPFR then rejects, and each inquiry costs many batches.
constexpr int kMostInquiries = 8;

// Values of the shape (rows, columns), as (columns, rows).
void transpose(const std::vector<double>& from, std::size_t rows, std::vector<double>& to) {
  const std::size_t columns = from.size() / rows;
  to.resize(from.size());
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t i = 0; i < columns; ++i) to[i * rows + row] = from[row * columns + i];
  }
}

oracle::Array as_called(const oracle::Array& rows, const Shape& shape, bool is_transposed) {
  oracle::Array array = rows;
  array.shape = shape;
  if (const std::size_t count = oracle::element_count(shape); count < rows.real.size()) {
    // A gradient with one value for each row takes the first.
    for (std::vector<double>* part : {&array.real, &array.imag}) {
      for (std::size_t i = 0; i < part->size() / rows.shape[1]; ++i)
        (*part)[i] = (*part)[i * rows.shape[1]];
      part->resize(part->empty() ? 0 : count);
    }
    return array;
  }
  if (!is_transposed) return array;
  transpose(rows.real, rows.shape[0], array.real);
  transpose(rows.imag, rows.shape[0], array.imag);
  return array;
}

void write_array(const oracle::Array& array, std::byte* to, DType dtype) {
  if (!array.is_complex) return write_elements(array.real, to, dtype);
  const std::int64_t size = item_size(dtype);
  for (std::size_t i = 0; i < array.real.size(); ++i, to += size) {
    write_element(array.real[i], to, part_dtype(dtype));
    write_element(array.imag[i], to + size / 2, part_dtype(dtype));
  }
}

// Makes each row of the shape a row of the op, or a segment.
Options options_for(const Signature& op, const Batch& batch) {
  Options options{.dim = {batch.is_transposed ? 0 : -1}, .reduction = Reduction::none};
  if (!op.takes("reduce")) return options;
  const auto rows = static_cast<std::int64_t>(batch.rows());
  const auto length = static_cast<std::int64_t>(batch.length());
  options.reduce = batch.reduce;
  options.segments.axis = batch.is_transposed ? 0 : 1;
  set_segments(options.segments,
               batch.is_transposed ? oracle::Segments{{1}, {length}}
                                   : oracle::Segments{{rows, 1}, Shape(rows, length)},
               DType::int64);
  return options;
}

}  // namespace

Probe::Probe(SearchRequest request, Entrant entrant)
    : request_(std::move(request)),
      entrant_(std::move(entrant)),
      format_(format_of(request_.dtype)),
      block_(RowBlock::of(request_.op, request_.dtype, Reduction::none)) {}

double Probe::progress() const {
  if (result_.summary.lost_its_process()) return 1;
  if (result_.outputs_tried == 0) return 0;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  return std::max(
      elapsed.count() / request_.seconds,
      static_cast<double>(result_.outputs_tried) / static_cast<double>(request_.most_outputs));
}

const std::vector<double>& Probe::score(const Batch& batch) {
  call(batch);
  scores_.assign(batch.rows(), 0);
  result_.outputs_tried += call_->output().numel();
  if (mishap_ && !result_.summary.witnesses.contains(std::string(name(mishap_->fault)))) {
    const Scenario scenario = evidence(batch).scenario;
    Summary summary = Summary::of_call(entrant_.budget);
    add_call_fault(summary, mishap_.value(), scenario.op, scenario.inputs, scenario.options);
    keep(summary, scenario);
  }
  if (mishap_ && !mishap_->leaves_output()) return scores_;

  if (is_complex(request_.dtype) || !oracle::has_screen(request_.op)) {
    score_by_oracle(batch);
  } else if (request_.dtype == DType::float64) {
    score_by_screen(batch, long_estimates_);
  } else {
    score_by_screen(batch, estimates_);
  }
  if (const double best = std::ranges::max(scores_); best > best_score_) {
    best_score_ = best;
    best_ = evidence(batch);
  }
  // The worst batch may hold only results that cancel or underflow, which zeros would match too.
  // The verdict then needs another one.
  if (result_.summary.told_from_zero == 0 && samples_ < kMostInquiries) {
    ++samples_;
    certify(evidence(batch));
  }
  return scores_;
}

void Probe::call(const Batch& batch) {
  const Signature& op = arguments(request_.op);
  const bool has_rows = op.takes("dim") || op.takes("reduce");
  Shape shape = has_rows ? batch.inputs[0].shape : Shape{std::int64_t(batch.rows())};
  if (batch.is_transposed) std::swap(shape[0], shape[1]);
  const Options options = options_for(op, batch);
  if (!call_ || shape != shape_ || options.dim != options_.dim ||
      options.reduce != options_.reduce) {
    shape_ = shape;
    options_ = options;
    call_ = std::make_unique<DenseCall>(request_.op, request_.dtype, shape, options);
  }
  for (std::size_t i = 0; i < batch.inputs.size(); ++i) {
    write_array(as_called(batch.inputs[i], call_->input_shape(i), batch.is_transposed),
                call_->input(i), request_.dtype);
  }
  mishap_ = call_->run(entrant_.runner);
}

template <class Real>
void Probe::score_by_screen(const Batch& batch, std::vector<oracle::Estimate<Real>>& estimates) {
  block_.problem.inputs = batch.inputs;
  oracle::screen(block_.problem, estimates);
  const std::size_t per_row = estimates.size() / batch.rows();
  block_.got.resize(estimates.size());
  read_elements(call_->output().data(), request_.dtype, block_.got);
  if (batch.is_transposed) transpose(scratch_ = block_.got, per_row, block_.got);

  const RoughMetric metric(format_, entrant_.budget);
  bool needs_inquiry = false;
  std::map<Fault, int> asked = suspicions_;
  for (std::size_t row = 0, i = 0; row < batch.rows(); ++row) {
    for (const std::size_t end = i + per_row; i < end; ++i) {
      const double got = block_.got[i];
      if (!estimates[i].is_known()) continue;
      if (const std::optional<Fault> fault = metric.suspicion(got, estimates[i].value)) {
        if (asked[*fault] >= kMostInquiries) continue;
        suspicions_[*fault] = asked[*fault] + 1;
        needs_inquiry = true;
      } else if (metric.is_finite(got) && metric.is_finite(estimates[i].value)) {
        scores_[row] = std::max(scores_[row], metric.tightness(got, estimates[i]));
      }
    }
  }
  if (needs_inquiry) certify(evidence(batch));
}

void Probe::score_by_oracle(const Batch& batch) {
  const Evidence found = evidence(batch);
  const Grader grader(request_.op, request_.dtype, found.scenario.inputs, options_);
  bool has_new_fault = false;
  grader.for_each_place([&](const Grader::Place& place) {
    const Grade result = grade(grader.value(found.output, place), grader.reference(place),
                               grader.rules(place, entrant_.budget));
    if (result.fault && suspicions_[*result.fault]++ == 0) has_new_fault = true;
    if (!result.error) return;
    const double score = entrant_.budget ? result.error->budget_share : result.error->ulps_needed;
    scores_[place.row] = std::max(scores_[place.row], score);
  });
  if (has_new_fault) certify(found);
}

Probe::Evidence Probe::evidence(const Batch& batch) {
  Evidence found{{request_.op, request_.dtype, {}, options_}, read_array(call_->output())};
  for (const oracle::Array& input : batch.inputs) {
    std::vector<oracle::Array>& inputs = found.scenario.inputs;
    inputs.push_back(as_called(input, call_->input_shape(inputs.size()), batch.is_transposed));
  }
  return found;
}

void Probe::keep(const Summary& summary, const Scenario& scenario) {
  for (const auto& [key, witness] : summary.witnesses) {
    if (!result_.scenarios.contains(key) || result_.summary.is_outdone(key, summary)) {
      result_.scenarios.insert_or_assign(key, scenario);
    }
  }
  result_.summary.merge(summary);
  for (const auto& [fault, count] : summary.faults)
    suspicions_[parse_fault(fault)] = kMostInquiries;
}

// The subject is not called again: what it returned counts, whether or not it would repeat that.
void Probe::certify(const Evidence& evidence) {
  const Scenario& scenario = evidence.scenario;
  Storage output(evidence.output, scenario.dtype);
  const Grader grader(scenario.op, scenario.dtype, scenario.inputs, scenario.options);
  keep(grader.grade(output.tensor(), entrant_.budget), scenario);
}

SearchResult Probe::finish() {
  if (best_) certify(*best_);
  result_.summary.attribute_to("search", 0);
  return result_;
}

SearchResult search(const SearchRequest& request, const Entrant& entrant) {
  Probe probe(request, entrant);
  Random random(request.seed, text("search/", request.op, '/', name(request.dtype)));
  const bool by_ranges = is_function(request.op) && !is_complex(request.dtype);
  (by_ranges ? search_ranges : search_rows)(probe, random);
  return probe.finish();
}

}  // namespace lastbit::accuracy
