#pragma once

#include <string>

#include "runtime/host/disk.hpp"

namespace troupe {

/// Makes the saved model in `from` the model of the folder `to`, which the caller must have
/// claimed. It verifies the checksums, and a failure leaves the earlier model of `to` intact.
void copy_model(Disk& disk, const std::string& from, const std::string& to);

/// Copies the files that troupe keeps beside a model, such as its history.
void copy_side_files(Disk& disk, const std::string& from, const std::string& to);

}  // namespace troupe
