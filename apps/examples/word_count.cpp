// This example counts the words in RecordIO files of documents. The counts are exact, whichever
// processes are killed. Start as many copies as you like. When all documents have been counted,
// each copy prints the counts of the words on its command line.
//
//   troupe node --role master,shard --listen 127.0.0.1:7000 --state state
//   word_count 127.0.0.1:7000 'documents/*' to be

#include <iostream>
#include <sstream>

#include "troupe/clients.hpp"

namespace {

std::vector<uint64_t> ids_of(const std::string& text) {
  std::vector<uint64_t> ids;
  std::istringstream words(text);
  for (std::string word; words >> word;) ids.push_back(troupe::stable_hash(word));
  return ids;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) throw troupe::Error("usage: word_count HOST:PORT FILES WORD...");
  troupe::KvClient counts({.master = argv[1]});
  counts.create({.name = "counts", .rule = "add"});  // A float counts exactly up to 2^24.

  troupe::MasterClient documents({.master = argv[1]});
  documents.set_dataset({argv[2]});
  documents.start_pass(0);
  // After a crash, the master hands some records out again. `push_once` recognises a record by its
  // name, so each is counted only once.
  while (const auto document = documents.next_named_record()) {
    const std::vector<uint64_t> ids = ids_of(document->bytes);
    counts.push_once(document->name, "counts", ids, std::vector<float>(ids.size(), 1));
  }

  for (const char* word : std::span(argv + 3, argv + argc)) {
    std::cout << word << '\t' << static_cast<uint64_t>(counts.pull("counts", ids_of(word)).at(0))
              << '\n';
  }
} catch (const std::exception& exception) {
  std::cerr << exception.what() << '\n';
  return 1;
}
