// This example is a training loop of your own, which only prints its records. Start a master with
//
//   troupe node --role master --shards 0 --listen 127.0.0.1:7000
//
// and then start any number of copies of this program. The master divides the files among them.

#include <cstdio>
#include <iostream>
#include <thread>

#include "troupe/clients.hpp"

int main(int argc, char** argv) try {
  if (argc < 4) throw troupe::Error("usage: read_records HOST:PORT PASSES GLOB [MILLISECONDS]");
  const std::chrono::milliseconds step(argc > 4 ? std::stoi(argv[4]) : 0);

  troupe::MasterClient client({.master = argv[1]});
  for (uint32_t pass = client.set_dataset({argv[3]}); pass < std::stoul(argv[2]); ++pass) {
    client.start_pass(pass);
    while (const auto record = client.next_record()) {
      std::this_thread::sleep_for(step);
      std::cout << pass << ' ' << *record << '\n' << std::flush;
    }
  }
} catch (const std::exception& exception) {
  std::fprintf(stderr, "%s\n", exception.what());
  return 1;
}
