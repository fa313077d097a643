#include "apps/cli/jobs/job_folders.hpp"

#include <absl/strings/str_replace.h>
#include <spdlog/spdlog.h>

#include <filesystem>

#include "apps/cli/terminal/signals.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/host/machine.hpp"
#include "runtime/job/resolve.hpp"
#include "runtime/storage/copy_model.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe::cli {
namespace {

/// Returns `text` as one word of a shell command.
std::string as_shell_word(const std::string& text) {
  const bool is_plain = std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("/:._-").find(static_cast<char>(letter)) != std::string_view::npos;
  });
  return is_plain ? text : "'" + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + "'";
}

}  // namespace

JobFolders::JobFolders(const Host& machine, const Arguments& arguments, const pb::Job& asked,
                       OpenedModel::Use use)
    : machine_(machine),
      asked_(with_settings(asked, arguments.all("--set"))),
      use_(arguments.has("--print-job") ? OpenedModel::Use::kDescribe : use),
      start_(machine, asked_.init_from(), asked_.input(), use_) {}

JobFolders::~JobFolders() {
  try {
    if (!root_.empty()) tidy();
  } catch (const std::exception& exception) {
    spdlog::warn("{} stays: {}", root_, explain(exception));
  }
}

void JobFolders::open(const pb::Job& job, const std::string& state, Nodes nodes) {
  if (auto remote = RemoteFolder::at(machine_, job.output(), asked_.input()))
    upload_.emplace(std::move(*remote));
  const bool shares_start = has_remote_start() && nodes == Nodes::kAnywhere;
  if (use_ == OpenedModel::Use::kLoadElsewhere) starting_copy_ = start_.copy();
  if (!upload_ && !shares_start && !job.input().builds_history()) return;
  make_root(job, state, nodes);
  if (upload_) machine_.disk.make_folder(output_folder());
  if (!shares_start) return;
  machine_.disk.make_folder(starting_copy_ = join_path(root_, "start"));
  copy_model(host().disk, job.init_from(), starting_copy_);
}

void JobFolders::make_root(const pb::Job& job, const std::string& state, Nodes nodes) {
  if (state.empty() && nodes == Nodes::kOnThisMachine) {
    root_ = temporary_root_.emplace().path();
    return;
  }
  // The same command must find the same folder, to follow a job that it has left. The underscore
  // keeps the folder from being read as data.
  const uint64_t command = stable_hash(asked_.SerializeAsString(), job.choices().request());
  const std::string root = absolute_path(
      state.empty() ? fmt::format("_troupe-upload-{:016x}", command) : join_path(state, "upload"));
  try {
    machine_.disk.make_folder(root);
    claim_ = machine_.disk.lock(root);
  } catch (const Error& error) {
    throw Error(
        "{}\n  remote models and users' histories pass through the {} folder, so that must be "
        "writable",
        error.what(), state.empty() ? "working" : "state");
  }
  if (!claim_) {
    throw Error(
        "{}: another troupe process is using this folder for its job\n  wait for it, or end it",
        root);
  }
  root_ = root;
  is_needed_ = !state.empty();
}

void JobFolders::redirect(pb::Plan& plan) const {
  if (!starting_copy_.empty()) plan.set_starting_copy(starting_copy_);
  if (!upload_) return;
  plan.set_upload_to(upload_->url());
  plan.mutable_job()->set_output(output_folder());
}

void JobFolders::upload(const pb::Summary& summary) {
  if (!upload_) return;
  const std::string folder = output_folder();
  const std::string& url = upload_->url();
  // From here on, the trained model outlives even a kill.
  if (temporary_root_) temporary_root_->keep();
  has_tried_upload_ = true;
  spdlog::info("uploading {} to {}", folder, url);
  const auto with_remedy = [&](const Error& error) {
    return fmt::format(
        "{}\n  the trained model is not lost: it is in {}\n  to upload it, run troupe export --to "
        "copy --output {} {}",
        error.what(), folder, as_shell_word(url), as_shell_word(folder));
  };
  try {
    // A starting model that stays where it is keeps its own record of its training.
    if (summary.has_valid() && summary.best_pass() == 0 &&
        holds_model(host().disk, url, summary.model_digest())) {
      copy_model(host().disk, url, folder);
    }
    upload_->send(folder);
  } catch (const Interrupted& interrupted) {
    throw Interrupted(interrupted.signal, with_remedy(interrupted));
  } catch (const Error& error) {
    throw Error("{}", with_remedy(error));
  }
  is_uploaded_ = true;
}

void JobFolders::tidy() {
  if (is_needed_) return;
  Disk& disk = machine_.disk;
  const auto is_visible = [](const std::string& name) { return !name.starts_with('.'); };
  if (upload_ && !is_uploaded_ && disk.info(output_folder()) &&
      std::ranges::any_of(disk.list(output_folder()), is_visible)) {
    if (temporary_root_) temporary_root_->keep();
    std::filesystem::remove_all(join_path(root_, "start"));
    if (has_tried_upload_) return;
    return spdlog::warn("nothing is uploaded to {}, and what the job has saved so far is in {}",
                        upload_->url(), output_folder());
  }
  // NFS cannot remove a folder that holds an open file.
  claim_ = nullptr;
  temporary_root_.reset();
  std::filesystem::remove_all(root_);
}

}  // namespace troupe::cli
