#pragma once

namespace troupe {

/// Does nothing unless this process has pid 1, as a container's first process has. Linux drops the
/// signals that such a process has no handler for, and makes it the parent of every orphan. So it
/// forks, and returns in the child. The parent passes signals on and collects orphans, and then
/// exits with the child's status, or with 128 plus the number of the signal that ended the child.
///
/// Call it before any thread is started.
void fork_if_init_process();

}  // namespace troupe
