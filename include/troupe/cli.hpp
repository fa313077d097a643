#pragma once

// This folder holds the headers that programs include to use troupe as a library. Later releases
// keep the names that docs/cpp.md lists, but the paths of the headers included here may change.
//
// This header provides `run_cli`, which runs the whole command line.

#include "apps/cli/run.hpp"
