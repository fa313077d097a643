// Times parsing the MultiSlot file argv[2], whose feed file is argv[1], into batches. For
// comparison, it also times only splitting the file into lines and words. Prints both median times
// as JSON.

#include <cstdio>

#include "runtime/base/error.hpp"
#include "runtime/data/input/read_batches.hpp"
#include "runtime/host/real_host.hpp"
#include "runtime/job/text_format.hpp"
#include "timing.hpp"

int main(int argc, char** argv) try {
  using namespace troupe;
  if (argc != 3) throw Error("usage: parse_turn FEED FILE");
  RealHost machine;
  const Host& host = machine.host;
  pb::Input input;
  input.set_format("multislot");
  *input.mutable_feed() = read_text_file<pb::DataFeedDesc>(host.disk, argv[1]);
  Paths paths;
  paths.Add(argv[2]);
  const Tasks tasks = whole_files(host.disk, paths);

  Timings parsing;
  Timings splitting;
  uint64_t ids = 0;
  uint64_t words = 0;
  for (int turn = 0; turn < 5; ++turn) {
    parsing.time([&] {
      for_each_batch(host, input, tasks, Labels::kRequired, BadRows::kFail,
                     [&](const pb::Batch& batch) { ids += batch.ids().size(); });
    });
    splitting.time([&] {
      Tokens tokens;
      for (LineReader lines(host.disk.open(argv[2], 0), argv[2]); const auto line = lines.next();) {
        tokens.split_words(*line);
        words += tokens.size();
      }
    });
  }
  fmt::print("{{\"seconds\": {}, \"split_seconds\": {}, \"ids\": {}, \"words\": {}}}\n",
             parsing.median(), splitting.median(), ids, words);
} catch (const std::exception& exception) {
  std::fprintf(stderr, "%s\n", exception.what());
  return 1;
}
