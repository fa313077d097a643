#pragma once

// This folder holds the `troupe` command line, which is also a library so that other programs can
// extend it. `run_cli` parses the flags, runs the command, and turns an exception into a message
// and an exit status: 2 for a wrong command line, 128 plus the signal's number for an interruption,
// and 1 for any other failure.

namespace troupe {

/// Runs the troupe command line, with whatever roles, layers and other extensions this program has
/// added. Returns the exit status.
int run_cli(int argc, char** argv);

namespace cli {

/// Tells malloc to keep freed memory. Batches are freed and allocated all the time, and by default
/// malloc would return their pages to the kernel and then fault them in again.
void keep_freed_memory();

}  // namespace cli
}  // namespace troupe
