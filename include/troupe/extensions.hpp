#pragma once

// Layers, optimisers, formats and dispatchers of your own.

#include "runtime/data/format.hpp"
#include "runtime/error.hpp"
#include "runtime/hash.hpp"
#include "runtime/nn/layers/custom.hpp"
#include "runtime/params/dispatcher.hpp"
#include "runtime/params/optimizer.hpp"
