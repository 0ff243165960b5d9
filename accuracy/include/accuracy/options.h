// A call's options, in the forms that the oracle, files and other processes take.
#pragma once

#include <string>

#include "lastbit/call.h"
#include "oracle/array.h"

namespace lastbit::accuracy {

/// The lengths or the offsets, or nothing if there are neither.
oracle::Segments segments_of(const Segmentation& segmentation);

/// Replaces the lengths or offsets, with a new tensor of int32 or int64.
void set_segments(Segmentation& segmentation, const oracle::Segments& segments, DType dtype);

/// docs/results.md describes the JSON.
std::string to_json(const Options& options);

}  // namespace lastbit::accuracy
