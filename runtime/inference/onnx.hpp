#pragma once

#include <string>

#include "runtime/params/tables/parameter_store.hpp"

namespace troupe {

/// Returns the bytes of an ONNX file for a model. docs/exports.md describes its inputs. If a layer
/// cannot be written as ONNX, it throws an error that names the layer.
std::string to_onnx(const pb::Job& job, ParameterStore& store);

}  // namespace troupe
