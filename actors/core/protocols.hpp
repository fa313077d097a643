#pragma once

// The map of the system.
//
//   client ─Submit─► master ◄─Join─ member (one on each node)
//                    ▲    │ ─Prepare, EndJob─►
//     LeaseRequest,  │    └─── ClosePass, Save, Capture ──┐
//  TaskRead, Finished│                                    ▼
//                 feeder ◄─Watch, Credit, Report─ trainer ─Pull, Push─► shard
//
//   KvClient ─KvJoin, KvCreate, KvBarrier─► directory ─KvMake─► KV shard ◄─KvPull, KvPush─ KvClient
//   MasterClient ─DatasetCall─► task master        feeder, CacheStore ─CacheGet, CacheSet─► cache

#include <tuple>

#include "actors/core/caf.hpp"
#include "messages/cache.pb.h"
#include "messages/cluster.pb.h"
#include "messages/dataset.pb.h"
#include "messages/kv.pb.h"
#include "messages/rows.pb.h"

namespace troupe {

/// Every role says what it is doing, even while its work blocks.
using Describes = Call<pb::Describe, pb::Doing>;
using TakesJob = Call<pb::Prepare, pb::Prepared>;
using Reminders = Notice<Chore>;

/// Knows the nodes, and runs one job after another. A submission is answered when its job has
/// ended, and a lease when a task is free.
using Master = caf::typed_actor<Call<pb::Join, pb::Welcome>,                 //
                                Call<pb::Submit, pb::Summary>,               //
                                Call<pb::LastJobRequest, pb::LastJob>,       //
                                Call<pb::LiveRequest, pb::Live>,             //
                                Call<pb::StatusRequest, pb::ClusterStatus>,  //
                                Call<pb::Cancel, pb::Cancelled>,             //
                                Call<pb::CheckpointNow, pb::Checkpointed>,   //
                                Call<pb::Stop, pb::Ready>,                   //
                                Call<pb::Resize, pb::Resized>,               //
                                Call<pb::Launched, pb::Ready>,               //
                                Notice<pb::Vitals>,                          //
                                Call<pb::LeaseRequest, pb::Lease>,           //
                                Notice<pb::TaskRead>,                        //
                                Notice<pb::Finished>,                        //
                                Notice<pb::Failure>,                         //
                                Reminders>;

/// Stands for a node: joins the master, and starts and ends each epoch's feeder and trainer.
using Member = caf::typed_actor<TakesJob,             //
                                Notice<pb::Feeders>,  //
                                Notice<pb::EndJob>,   //
                                Notice<pb::Exit>,     //
                                Describes, Reminders>;

/// Reads one job's tasks. A watch is answered when there are runs to hand out.
using Feeder = caf::typed_actor<TakesJob,                      //
                                Call<pb::Watch, pb::Ready>,    //
                                Call<pb::Credit, pb::Parcel>,  //
                                Notice<pb::Report>,            //
                                Describes, Reminders>;

/// Asks feeders for one job's runs, and trains or scores them on its threads.
using Trainer = caf::typed_actor<TakesJob, Notice<pb::Feeders>, Describes, Reminders>;

/// Owns partitions, from one job to the next.
using Shard = caf::typed_actor<TakesJob,                             //
                               Call<pb::Pull, pb::Rows>,             //
                               Call<pb::Push, pb::Ready>,            //
                               Call<pb::ClosePass, pb::PassClosed>,  //
                               Call<pb::Hold, pb::Held>,             //
                               Call<pb::Capture, pb::TableFiles>,    //
                               Call<pb::CheckFolder, pb::Ready>,     //
                               Notice<pb::DropTables>,               //
                               Notice<pb::Prune>,                    //
                               Call<pb::Save, pb::SavedPartition>,   //
                               Describes>;

/// Beside the master: the key-value store's tables by name, its clients' ids, and their barriers.
using KvDirectory = caf::typed_actor<Notice<pb::KvServers>,              //
                                     Call<pb::KvHello, pb::KvServers>,   //
                                     Call<pb::KvJoin, pb::KvSeat>,       //
                                     Call<pb::KvBarrier, pb::KvSeat>,    //
                                     Call<pb::KvCreate, pb::Ready>,      //
                                     Call<pb::KvOpen, pb::KvTableSpec>,  //
                                     Reminders>;

/// Beside each shard: its rows of the key-value tables. It answers in the order it is asked.
using KvShard = caf::typed_actor<Call<pb::KvMake, pb::Ready>,   //
                                 Call<pb::KvPull, pb::KvRows>,  //
                                 Call<pb::KvPush, pb::Ready>,   //
                                 Notice<pb::KvMembership>, Reminders>;

/// Beside the master: hands tasks to clients that have a loop of their own.
using TaskMaster = caf::typed_actor<Call<pb::DatasetCall, pb::DatasetNews>,  //
                                    Call<pb::SaveRequest, pb::SaveAnswer>,   //
                                    Reminders>;

/// Keeps bytes by dataset and key. The answer to a write is empty.
using CacheNode = caf::typed_actor<Call<pb::CacheGet, pb::CacheValues>,  //
                                   Call<pb::CacheSet, pb::CacheValues>,  //
                                   Call<pb::CacheCount, pb::CacheContent>>;

/// A message that comes to a node goes to the first of these that takes its type.
using Protocols =
    std::tuple<Master, Member, Feeder, Trainer, Shard, KvDirectory, KvShard, TaskMaster, CacheNode>;

}  // namespace troupe
