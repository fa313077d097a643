#include "apps/cli/run.hpp"
#include "runtime/host/init_process.hpp"

int main(int argc, char** argv) {
  troupe::fork_if_init_process();
  return troupe::run_cli(argc, argv);
}
