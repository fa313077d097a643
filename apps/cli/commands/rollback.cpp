#include "apps/cli/flags/command.hpp"
#include "apps/cli/terminal/format_numbers.hpp"
#include "apps/cli/terminal/json.hpp"
#include "runtime/base/error.hpp"
#include "runtime/storage/model_versions.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe::cli {
namespace {

Json version_or_null(std::optional<uint64_t> version) { return version ? Json(*version) : Json(); }

void print_versions(const Arguments& arguments, Disk& disk, const std::string& folder) {
  const std::vector<uint64_t> versions = list_versions(disk, folder);
  // This refuses a folder that is not a model's at all.
  if (versions.empty()) read_model(disk, folder);
  const std::optional<uint64_t> current = current_version(disk, folder);
  const std::optional<uint64_t> pinned = pinned_version(disk, folder);
  Json list = Json::array();
  std::string text = versions.empty() ? "the model has no versions\n" : "";
  for (const uint64_t version : versions) {
    pb::SavedModel model;
    try {
      model = read_model(disk, version_folder(folder, version));
    } catch (const Error&) {
      // A running job may have just removed the version.
      if (has_model(disk, version_folder(folder, version))) throw;
      continue;
    }
    Json entry{{"version", version},
               {"records_trained", model.records_trained()},
               {"model_digest", model_digest(model)}};
    text += fmt::format("version {}  {} records", version, with_commas(model.records_trained()));
    if (model.has_valid()) {
      entry["valid"] = to_json(model.valid());
      text += fmt::format("  valid loss {:.4f}", model.valid().loss());
    }
    text += fmt::format("{}{}\n", version == current ? "  current" : "",
                        version == pinned ? "  pinned" : "");
    list.push_back(std::move(entry));
  }
  arguments.has("--json") ? print_json({{"current", version_or_null(current)},
                                        {"pinned", version_or_null(pinned)},
                                        {"versions", list}})
                          : print(text);
}

void rollback(const Arguments& arguments, const Host& host) {
  const auto is_given = [&](const char* flag) { return arguments.has(flag); };
  if (std::ranges::count_if(std::array{"--to", "--list", "--release"}, is_given) > 1)
    throw UsageError("pass only one of --to, --list and --release");
  const std::string folder = arguments.text("MODEL");
  if (arguments.has("--list")) return print_versions(arguments, host.disk, folder);
  std::string text;
  if (arguments.has("--release")) {
    const std::optional<uint64_t> latest = release_pin(host.disk, folder);
    text = latest ? fmt::format("{} has version {}, and gets new versions again\n", folder, *latest)
                  : "no version is pinned\n";
  } else {
    std::optional<uint64_t> wanted;
    if (arguments.has("--to")) wanted = arguments.number("--to", 0);
    text = fmt::format("{0} has version {1}, and keeps it until: troupe rollback {0} --release\n",
                       folder, pin_version(host.disk, folder, wanted));
  }
  arguments.has("--json") ? print_versions(arguments, host.disk, folder) : print(text);
}

}  // namespace

Command rollback_command() {
  return {"rollback",
          "Go back to an earlier version of a model that is trained on a stream",
          "troupe rollback model",
          {local_path({"MODEL", "DIR", "The --output folder of the job", "", true}),
           {"--to", "N",
            "The version to go back to (default: the one before the current).\n"
            "It stays in place until --release, while training goes on"},
           {"--list", "", "List the versions, and change nothing"},
           {"--release", "", "Go to the latest version, and let the job publish new ones again"},
           json_flag()},
          rollback};
}

}  // namespace troupe::cli
