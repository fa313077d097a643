// Holds the source tree to one order of folders, so that no two of them depend on each other.

#include <absl/strings/str_split.h>

#include <algorithm>

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

struct Folder {
  std::string path;
  /// The folders that it may include, besides its own, runtime/base and runtime/host. Each is the
  /// end of a path, or a whole group such as "data". Whatever this says, they must come before it.
  std::string may_include = {};
};

/// The order, which docs/architecture.md shows too. A subfolder that is not listed, such as
/// runtime/nn/layers, counts as part of the folder above it.
const std::vector<Folder> kFolders = {
    {"runtime/base"},
    {"runtime/host"},
    {"runtime/kernels"},
    {"runtime/net"},
    {"runtime/http", "net"},
    {"runtime/supervision"},
    {"runtime/data/codecs"},
    {"runtime/data/records"},
    {"runtime/data/formats", "records"},
    {"runtime/data/columnar", "codecs formats"},
    {"runtime/data/kafka"},
    {"runtime/data/input", "codecs records formats columnar kafka"},
    {"runtime/data/stream", "codecs formats kafka input"},
    {"runtime/data/scan", "records formats input"},
    {"runtime/data/profile", "records formats"},
    {"runtime/data/cache", "formats input"},
    {"runtime/data/writers", "codecs records formats"},
    {"runtime/data/events", "codecs records formats input writers"},
    {"runtime/params/exchange", "kernels"},
    {"runtime/params/optimizers", "exchange"},
    {"runtime/params/tables", "kernels exchange optimizers"},
    {"runtime/params/remote", "kernels exchange tables"},
    {"runtime/nn", "kernels records formats exchange"},
    {"runtime/metrics", "records nn"},
    {"runtime/trainer", "kernels formats params nn metrics"},
    {"runtime/storage", "params"},
    {"runtime/storage/remote", "data params storage"},
    {"runtime/job/stages", "data"},
    {"runtime/job", "data params nn metrics trainer storage stages"},
    {"runtime/inference", "kernels data params nn metrics"},
    {"runtime/serving/models", "params nn storage"},
    {"runtime/serving", "http data params nn inference models"},
    {"runtime/shard", "data params nn storage"},
    {"runtime/feeder", "data metrics stages"},
    {"runtime/master/cluster", "net storage job"},
    {"runtime/master/job", "net data params nn metrics storage job master"},
    {"runtime/master/control", "net data params storage job master"},
    {"runtime/kv", "kernels net codecs params storage"},
    {"runtime/clients", "net data params inference kv"},
    {"runtime/sim", "net"},
    {"actors/core", "runtime"},
    {"actors/remoting", "runtime core"},
    {"actors/supervision", "runtime core"},
    {"actors/node", "runtime actors"},
    {"actors/roles", "runtime core node"},
    {"actors/startup", "runtime actors"},
    {"actors/sim", "runtime actors"},
    {"apps/cli/terminal", "runtime"},
    {"apps/cli/flags", "runtime terminal"},
    {"apps/cli/status", "runtime terminal flags"},
    {"apps/cli/jobs", "runtime actors cli"},
    {"apps/cli/commands", "runtime actors cli"},
    {"apps/cli", "runtime actors cli"},
    {"apps/python", "runtime actors cli"},
    {"apps/bench", "runtime actors cli"},
};

/// The most specific listed folder that `file` is in.
const Folder* folder_of(const std::string& file) {
  const Folder* found = nullptr;
  for (const Folder& folder : kFolders) {
    if (!file.starts_with(folder.path + "/")) continue;
    if (found == nullptr || folder.path.size() > found->path.size()) found = &folder;
  }
  return found;
}

/// Why `file` may not include `header`, or nothing if it may.
std::string objection(const std::string& file, const std::string& header) {
  const Folder* from = folder_of(file);
  const Folder* to = folder_of(header);
  if (from == nullptr || to == nullptr) return "the folder is not in the order";
  if (to > from) return "it points against the order";
  if (to == from || to->path == "runtime/base" || to->path == "runtime/host") return "";
  for (const auto name : absl::StrSplit(from->may_include, ' ', absl::SkipEmpty())) {
    if (("/" + to->path + "/").find("/" + std::string(name) + "/") != std::string::npos) return "";
  }
  return "the folder may not include that one";
}

}  // namespace

TEST_CASE_FIXTURE(Workspace, "every include follows the order of the folders") {
  const auto includes = lines(R"(cd "$SOURCE"
    grep -rE '^#include ["<](runtime|actors|apps|tests|\.\.)/' runtime actors apps |
      sed -E 's/:#include ["<]([^">]+).*/ \1/')");
  CHECK(includes.size() > 500);
  for (const std::string& include : includes) {
    const std::pair<std::string, std::string> paths = absl::StrSplit(include, ' ');
    CHECK_MESSAGE(objection(paths.first, paths.second) == "", include);
  }
}

TEST_CASE("an include against the order of the folders is noticed") {
  CHECK(objection("runtime/trainer/a.cpp", "runtime/nn/layers/b.hpp") == "");
  CHECK(objection("runtime/nn/a.cpp", "runtime/trainer/b.hpp") == Has{"against the order"});
  CHECK(objection("runtime/job/stages/a.cpp", "runtime/job/b.hpp") == Has{"against the order"});
  CHECK(objection("runtime/base/a.cpp", "runtime/host/b.hpp") == Has{"against the order"});
  CHECK(objection("runtime/nn/a.cpp", "runtime/params/tables/b.hpp") == Has{"may not include"});
  CHECK(objection("runtime/feeder/a.cpp", "runtime/trainer/b.hpp") == Has{"may not include"});
  CHECK(objection("runtime/utils/a.cpp", "runtime/base/b.hpp") == Has{"not in the order"});
}

TEST_CASE_FIXTURE(Workspace, "the manual shows the folders in their order") {
  std::vector<std::string> order;
  std::ranges::transform(kFolders, std::back_inserter(order), &Folder::path);
  CHECK(lines(R"(sed -nE 's,^\| `((runtime|actors|apps)/[a-z/]+)/` \|.*,\1,p' \
                   "$SOURCE/docs/architecture.md")") == order);
}

}  // namespace troupe::test
