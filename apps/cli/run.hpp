#pragma once

namespace troupe {

/// The whole command line, with whatever this program has added. Returns the exit status.
int run_cli(int argc, char** argv);

namespace cli {

/// Batches are freed and made anew all the time. By default malloc would give their pages back to
/// the kernel and fault them in again.
void keep_freed_memory();

}  // namespace cli
}  // namespace troupe
