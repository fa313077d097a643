#pragma once

#include <string>

#include "runtime/params/tables/parameter_store.hpp"

namespace troupe {

/// A model as an ONNX file; docs/exports.md describes its inputs. Throws, naming the layer, if the
/// graph has one that cannot be written.
std::string to_onnx(const pb::Job& job, ParameterStore& store);

}  // namespace troupe
