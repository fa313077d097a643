#include "tests/runtime/master/control/fake_cluster.hpp"

#include "runtime/job/plan.hpp"
#include "tests/fixtures/samples.hpp"

namespace troupe::test {
namespace {

/// Gives an empty reply to one open request, of the first of these types that the peer owes.
template <class... Reply>
bool answer_one(FakePeer& peer) {
  return ((peer.owes<Reply>() && (peer.answer<Reply>(), true)) || ...);
}

/// Answers the peer's oldest open request to save a partition, if it has one.
bool answer_save(FakePeer& peer) {
  if (!peer.owes<pb::SavedPartition>()) return false;
  const std::vector<pb::Save> saves = peer.got<pb::Save>();
  pb::SavedPartition saved;
  saved.set_partition(saves.at(saves.size() - peer.owed<pb::SavedPartition>()).lease().task());
  peer.answer(saved);
  return true;
}

}  // namespace

FakeCluster::FakeCluster(bool keeps_state) : keeps_state_(keeps_state) {
  disk.files = {{"data/a", libsvm_rows(10)}, {"data/b", libsvm_rows(10)}};
  restart_master();
}

void FakeCluster::restart_master(uint32_t shards) {
  io.clear();
  members_.clear();
  master = nullptr;
  master = std::make_unique<MasterControl>(
      MasterContext{.io = io,
                    .host = host,
                    .own_node = {},
                    .shards = shards,
                    .state = keeps_state_ ? "state" : "",
                    .ledger = keeps_state_ ? std::make_shared<Ledger>(disk, "state", 1) : nullptr,
                    .checkpoint_interval = Seconds(30),
                    .one_job = false,
                    .log = nullptr});
  shard0 = &join_shard(0);
  shard1 = shards > 1 ? &join_shard(1) : nullptr;
  worker = &join_worker();
}

FakePeer& FakeCluster::join(pb::NodeInfo node) {
  node.set_id(++last_id_);
  node.set_address(fmt::format("node{}:7000", last_id_));
  const auto peer = nodes_.emplace_back(std::make_shared<FakePeer>(last_id_));
  members_.push_back(peer.get());
  master->join(node, peer, [](const pb::Welcome& welcome) { CHECK(welcome.refusal().empty()); });
  return *peer;
}

FakePeer& FakeCluster::join_shard(uint32_t rank) {
  pb::NodeInfo node;
  node.add_roles(pb::SHARD);
  node.set_rank(rank);
  return join(node);
}

FakePeer& FakeCluster::join_worker() {
  pb::NodeInfo node;
  node.add_roles(pb::FEEDER);
  node.add_roles(pb::TRAINER);
  return join(node);
}

void FakeCluster::lose(const FakePeer& peer) {
  std::erase(members_, &peer);
  master->lose_peer(peer.id(), "it was killed");
}

Awaited<pb::Summary>& FakeCluster::submit(const std::string& settings) {
  pb::Submit request;
  *request.mutable_plan() =
      make_plan(host, job(R"(model: "lr" train: "data" input { format: "libsvm" } )" + settings));
  request.set_token(++last_id_);
  client = std::make_shared<FakePeer>(last_id_);
  Awaited<pb::Summary>& summary = summaries_.emplace_back();
  master->jobs().submit(request, client, summary.responder());
  return summary;
}

Awaited<pb::Summary>& FakeCluster::start_job(const std::string& settings) {
  Awaited<pb::Summary>& summary = submit(settings);
  settle();
  return summary;
}

void FakeCluster::settle() {
  const auto answer = [](FakePeer* peer) {
    return answer_one<pb::Prepared, pb::Held, pb::TableFiles, pb::PassClosed, pb::Ready>(*peer) ||
           answer_save(*peer);
  };
  do {
    io.advance({});
  } while (io.run_disk() || std::ranges::any_of(members_, answer));
}

void FakeCluster::read_all_tasks() {
  for (int task = 0; task < 2; ++task) {
    pb::TaskRead read;
    *read.mutable_lease() = take_task();
    read.set_batches(1);
    read.set_epoch(epoch());
    master->task_read(worker->id(), read);
    report(read.lease(), 0);
  }
}

void FakeCluster::finish_job() {
  read_all_tasks();
  settle();
}

std::optional<pb::Lease>& FakeCluster::ask_for_task(const FakePeer& node) {
  pb::LeaseRequest request;
  request.set_epoch(epoch());
  std::optional<pb::Lease>& given = leases_.emplace_back();
  master->lease(node.id(), request,
                [&given](std::optional<pb::Lease> lease) { given = std::move(lease); });
  return given;
}

pb::Pace FakeCluster::report(const pb::Lease& lease, uint32_t batch, const std::string& bad_row) {
  pb::Finished finished = finished_batch(lease, batch);
  finished.set_epoch(epoch());
  if (!bad_row.empty()) {
    pb::BadRow& row = *finished.add_bad_rows();
    row.set_error("bad");
    row.set_text(bad_row);
  }
  return master->finished(worker->id(), finished);
}

std::optional<bool>& FakeCluster::ask_for_checkpoint() {
  std::optional<bool>& result = checkpoints_.emplace_back();
  master->jobs().checkpoint([&result](bool taken) { result = taken; });
  return result;
}

uint64_t FakeCluster::epoch() {  // NOLINT(*-make-member-function-const)
  const JobDriver* driver = master->jobs().driver();
  return driver == nullptr ? 0 : driver->epoch();
}

pb::JobRecord FakeCluster::committed_record() {
  pb::JobRecord record;
  const auto store = disk.open_keys("state/ledger", KeyStore::Use::kLedger);
  CHECK(record.ParseFromString(store->read("job").value_or("")));
  return record;
}

pb::Progress FakeCluster::committed_progress() {
  const pb::JobRecord record = committed_record();
  if (record.checkpoints().empty()) throw Error("no checkpoint is committed");
  return record.checkpoints().rbegin()->progress();
}

}  // namespace troupe::test
