#include "runtime/serving/models/load_version.hpp"

#include "runtime/nn/network.hpp"
#include "runtime/serving/models/load_served_weights.hpp"
#include "runtime/storage/index_file.hpp"
#include "runtime/storage/publication.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

/// A first model up to this size is verified before it is served, which takes a few milliseconds.
constexpr uint64_t kBytesVerifiedAtStart = 64 << 20;

/// `dictionary` is the checksum of the job's dictionary. `whole_job` is called only if a new shape
/// is needed, and returns the job with that dictionary.
std::shared_ptr<const ModelShape> shape_for(const pb::Job& job, uint64_t dictionary,
                                            const ModelVersion* current,
                                            const std::function<pb::Job()>& whole_job) {
  static std::atomic<uint64_t> shapes = 0;
  const uint64_t hash = stable_hash(job.graph().SerializeAsString(),
                                    stable_hash(job.input().SerializeAsString(), dictionary));
  if (current != nullptr && current->shape->hash == hash) return current->shape;
  auto shape = std::make_shared<ModelShape>();
  shape->number = ++shapes;
  shape->hash = hash;
  shape->job = whole_job();
  shape->vocabulary = std::make_shared<Vocabulary>(shape->job.dictionary(), shape->job.graph());
  shape->tables = tables_of(shape->job.graph(), shape->job.input());
  return shape;
}

}  // namespace

ModelVersion load_version(Disk& disk, const ModelSource& source, pb::SavedModel model,
                          const ModelVersion* current) {
  // A follower's memory is bounded even while it moves to its job's final model.
  const bool follows = !source.state.empty();
  ModelVersion version;
  version.name = model_digest(model);
  version.folder = source.folder;
  version.weights = std::make_shared<ServedWeights>(
      load_served_weights(disk, source.folder, model,
                          follows ? ScratchFile::Place::kDisk : ScratchFile::Place::kMemory));
  const uint64_t bytes = bytes_of_model(model);
  for (const auto& file : version.weights->files()) {
    if (current != nullptr || bytes <= kBytesVerifiedAtStart) file->verify_all();
    if (current != nullptr && !follows) file->mapping().touch_pages();
  }
  const pb::Job& job = model.job();
  version.shape =
      shape_for(job, job.has_dictionary() ? stable_hash(job.dictionary().SerializeAsString()) : 0,
                current, [&] { return std::move(*model.mutable_job()); });
  if (!has_same_shapes(version.shape->tables, version.weights->specs))
    throw Error("{}: the model's tables do not fit its graph", source.folder);
  version.find_index = [&disk, folder = source.folder, digest = version.name,
                        shape = version.shape] {
    return IndexFile(disk, folder, digest, shape->job.dictionary().items()).find();
  };
  return version;
}

ModelVersion load_version(Disk& disk, const ModelSource& source, const pb::Publication& publication,
                          const ModelVersion* current) {
  const pb::CheckpointName& name = publication.tables().name();
  ModelVersion version;
  version.name = fmt::format("checkpoint-{:016x}-{}", name.epoch(), name.number());
  version.shape = shape_for(publication.job(), publication.dictionary(), current, [&] {
    pb::Job job = publication.job();
    if (publication.has_dictionary()) {
      *job.mutable_dictionary() =
          read_published_dictionary(disk, source.state, publication.dictionary());
    }
    return job;
  });
  version.weights = std::make_shared<ServedWeights>(
      load_served_weights(disk, source.state, publication, version.shape->tables,
                          current != nullptr ? current->weights.get() : nullptr));
  return version;
}

}  // namespace troupe
