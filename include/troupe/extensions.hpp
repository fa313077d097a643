#pragma once

// This header lets you add your own layers, optimisers, input formats and dispatchers.

#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/nn/layers/custom.hpp"
#include "runtime/params/exchange/dispatcher.hpp"
#include "runtime/params/optimizers/optimizer.hpp"
