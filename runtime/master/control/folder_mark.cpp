#include "runtime/master/control/folder_mark.hpp"

#include "runtime/storage/saved_model.hpp"

namespace troupe {

void FolderMark::make(const std::string& folder, uint64_t number, Callback then, OnFailure fail) {
  file_ = std::make_shared<std::shared_ptr<void>>();
  const auto work = [file = file_, &disk = context_.host.disk, folder, number] {
    *file = mark_folder(disk, folder, number);
  };
  context_.io.offload(work, std::move(then), std::move(fail));
}

void FolderMark::remove(const Callback& then) {
  if (!file_) return then();
  context_.io.offload([file = std::exchange(file_, nullptr)] { file->reset(); }, then,
                      [then](const std::string& /*why*/) { then(); });
}

}  // namespace troupe
