#include "runtime/serving/models/model_watcher.hpp"

#include <spdlog/spdlog.h>

#include "runtime/host/interruption.hpp"
#include "runtime/serving/models/load_version.hpp"
#include "runtime/serving/models/served_weights.hpp"
#include "runtime/storage/model_versions.hpp"
#include "runtime/storage/publication.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

constexpr Seconds kFirstRetryPause{1};
constexpr Seconds kLongestRetryPause{60};

uint64_t hash_of_info(const FileInfo& info) {
  return Random{info.bytes, info.identity.first, info.identity.second, info.changed}.next();
}

}  // namespace

std::optional<ModelWatcher::Stamp> ModelWatcher::stamp_of(const std::string& path) const {
  // Both kinds of file have their checksum within this many bytes of their start.
  std::array<char, 32> head{};
  const auto info = host_.disk.info(path);
  if (!info || info->kind != FileInfo::Kind::kFile) return std::nullopt;
  host_.disk.open(path, 0)->fill(head);
  return Stamp{stable_hash({head.data(), head.size()}, hash_of_info(*info)), info->changed};
}

ModelWatcher::Stamps ModelWatcher::stamps() const {
  Stamps now{stamp_of(join_path(source_.folder, kManifest)),
             source_.state.empty() ? std::nullopt : stamp_of(publication_path(source_.state))};
  // A job closes the gate before its first checkpoint, so the gate is looked at last.
  now.only_saved = !source_.state.empty() && follows_only_saved(host_.disk, source_.folder);
  if (now.only_saved) now.publication.reset();
  return now;
}

uint64_t ModelWatcher::hash_of_folder() const {
  uint64_t hash = 0;
  if (!host_.disk.info(source_.folder)) return hash;
  for (const std::string& name : host_.disk.list(source_.folder)) {
    if (const auto info = host_.disk.info(join_path(source_.folder, name)))
      hash = stable_hash(name, hash + hash_of_info(*info) + info->touched);
  }
  return hash;
}

void ModelWatcher::look() {
  free_old_versions();
  try {
    check_current();
    const Stamps now = stamps();
    const bool is_new = seen_ != now;
    if (!is_new && failure_.empty()) return;
    const uint64_t folder = hash_of_folder();
    if (!is_new && folder == folder_at_failure_ && host_.clock.now() < retry_at_) return;
    if (is_new) failure_.clear();
    seen_ = now;
    folder_at_failure_ = folder;
    try {
      update(now);
      if (!is_damaged_) models_->clear_failure(source_.name);
    } catch (const Error&) {
      // A save or a checkpoint that came meanwhile may have removed the files. That is no failure.
      if (stamps() == now) throw;
      seen_.reset();
    }
    failure_.clear();
    pause_ = {};
  } catch (const std::exception& exception) {
    fail(explain(exception));
  }
}

void ModelWatcher::check_current() {
  const auto current = models_->current(source_.name);
  if (!current || is_damaged_) return;
  try {
    for (const auto& file : current->weights->files()) file->recheck();
  } catch (const Error&) {
    is_damaged_ = true;
    served_.reset();
    throw;
  }
}

void ModelWatcher::update(const Stamps& now) {
  const auto current = models_->current(source_.name);
  const bool serves_checkpoint = current && current->folder.empty();
  if (now.publication) published_at_ = now.publication->written;
  if (now.model && (!published_at_ || now.model->written > *published_at_))
    return serve_model(*now.model);
  if (!now.publication) {
    if (now.model && (!serves_checkpoint || now.only_saved)) return serve_model(*now.model);
    if (!current) spdlog::info("waiting for a model in {}", source_.folder);
    return;
  }
  if (served_ == now.publication) return;
  try {
    const pb::Publication publication = read_publication(host_.disk, source_.state);
    if (!publication.has_final_digest())
      return publish(load_version(host_.disk, source_, publication, current.get()),
                     *now.publication);
    if (!serves_checkpoint && now.model) return serve_model(*now.model);
    if (now.model) serve_model(*now.model, publication.final_digest());
  } catch (const Error&) {
    // An older model is better than none.
    if (!current && now.model) serve_model(*now.model);
    throw;
  }
}

void ModelWatcher::serve_model(const Stamp& stamp, const std::optional<std::string>& digest) {
  if (served_ == stamp) return;
  pb::SavedModel model = read_model(host_.disk, source_.folder);
  if (digest && model_digest(model) != *digest) return;
  publish(load_version(host_.disk, source_, std::move(model), models_->current(source_.name).get()),
          stamp);
}

void ModelWatcher::publish(ModelVersion version, const Stamp& stamp) {
  using std::chrono::system_clock;
  version.saved_at = system_clock::time_point(
      std::chrono::duration_cast<system_clock::duration>(std::chrono::nanoseconds(stamp.written)));
  const std::string name = version.name;
  const auto kept = version.weights->files();
  auto old = models_->publish(source_.name, std::move(version));
  served_ = stamp;
  is_damaged_ = false;
  spdlog::info("model {} is at version {}", source_.name, name);
  if (!old) return;
  // A follower's new files take up memory as requests read them, so the old ones make room at once.
  for (const auto& file : old->weights->files()) {
    if (!source_.state.empty() && std::ranges::count(kept, file) == 0)
      file->mapping().release_pages();
  }
  retired_.push_back(std::move(old));
}

void ModelWatcher::fail(const std::string& why) {
  pause_ = std::clamp(2 * pause_, kFirstRetryPause, kLongestRetryPause);
  retry_at_ = host_.clock.now() + std::chrono::ceil<Time::duration>(pause_);
  if (std::exchange(failure_, why) == why) return;
  models_->note_failure(source_.name, why);
  const auto current = models_->current(source_.name);
  spdlog::warn("model {} {}: {}", source_.name,
               current ? "stays at version " + current->name : "cannot be loaded", why);
}

void ModelWatcher::free_old_versions() {
  for (auto& version : retired_) {
    if (version.use_count() > 1) continue;
    // The files go one at a time, because giving a large one back to the kernel takes a while.
    auto files = version->weights->files();
    for (version = nullptr; !files.empty(); files.pop_back()) InterruptionCheck::poll();
  }
  std::erase(retired_, nullptr);
}

}  // namespace troupe
