#pragma once

// run_cli: the whole command line. docs/cpp.md lists the names that these headers promise.

#include "apps/cli/run.hpp"
