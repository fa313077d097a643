#pragma once

// This folder holds what every actor is built from: the wrappers around CAF, the workers that do
// slow work for a role, and the roles' protocols. Actors talk only through messages, and every
// message that may cross the network is a Protobuf type that one of the protocols names, with or
// without a payload.
//
// This header lists the protocols, and so is the map of the system:
//
//   client ─Submit─► master ◄─Join─ member (one on each node)
//                    ▲    │ ─Prepare, EndJob─►
//     LeaseRequest,  │    └─── ClosePass, Save, Capture ──┐
//  TaskRead, Finished│                                    ▼
//                 feeder ◄─Watch, Credit, Report─ trainer ─PushPull─► shard
//
//   KvClient ─KvJoin, KvCreate, KvBarrier─► directory ─KvMake─► KV shard ◄─KvPull, KvPush─ KvClient
//   MasterClient ─DatasetCall─► task master        feeder, CacheStore ─CacheGet, CacheSet─► cache

#include <tuple>

#include "actors/core/caf.hpp"
#include "messages/cache.pb.h"
#include "messages/cluster.pb.h"
#include "messages/dataset.pb.h"
#include "messages/rows.pb.h"
#include "runtime/kv/kv_messages.hpp"

namespace troupe {

/// Asks a role what it is doing. A role answers even while its workers are blocked.
using Describes = Call<pb::Describe, pb::Doing>;
/// Gives a role the job of an epoch.
using TakesJob = Call<pb::Prepare, pb::Prepared>;
/// Lets an actor receive Chores, which `after` needs.
using Reminders = Notice<Chore>;

/// The master keeps track of the nodes, and runs one job after another. It answers a Submit when
/// that job has ended, and a LeaseRequest when a task is free.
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
                                Call<pb::Finished, pb::Pace>,                //
                                Notice<pb::Failure>,                         //
                                Reminders>;

/// The member represents its node in the cluster. It joins the master, and starts and ends the
/// feeder and trainer of each epoch.
using Member = caf::typed_actor<TakesJob,               //
                                Notice<pb::Feeders>,    //
                                Notice<pb::Allowance>,  //
                                Notice<pb::EndJob>,     //
                                Notice<pb::Exit>,       //
                                Describes, Reminders>;

/// A feeder reads one job's tasks, and hands their runs to trainers. It answers a Watch when it has
/// runs to hand out.
using Feeder = caf::typed_actor<TakesJob,                      //
                                Call<pb::Watch, pb::Ready>,    //
                                Call<pb::Credit, pb::Parcel>,  //
                                Notice<pb::Report>,            //
                                Describes, Reminders>;

/// A trainer asks feeders for one job's runs, and trains or scores them on its threads.
using Trainer =
    caf::typed_actor<TakesJob, Notice<pb::Feeders>, Notice<pb::Allowance>, Describes, Reminders>;

/// A shard owns some of the model's partitions, and keeps them from one job to the next. A PushPull
/// goes straight to its ShardThreads, and not through the actor.
using Shard = caf::typed_actor<TakesJob,                             //
                               Call<pb::ClosePass, pb::PassClosed>,  //
                               Call<pb::Hold, pb::Held>,             //
                               Call<pb::Capture, pb::TableFiles>,    //
                               Call<pb::CheckFolder, pb::Ready>,     //
                               Notice<pb::DropTables>,               //
                               Notice<pb::Prune>,                    //
                               Call<pb::Save, pb::SavedPartition>,   //
                               Describes, Reminders>;

/// The key-value directory runs on the master's node. It knows the store's tables by name, gives
/// clients their ids, and runs their barriers.
using KvDirectory = caf::typed_actor<Notice<pb::KvServers>,              //
                                     Call<pb::KvHello, pb::KvServers>,   //
                                     Call<pb::KvJoin, pb::KvSeat>,       //
                                     Call<pb::KvBarrier, pb::KvSeat>,    //
                                     Call<pb::KvCreate, pb::Ready>,      //
                                     Call<pb::KvOpen, pb::KvTableSpec>,  //
                                     Reminders>;

/// A key-value shard runs on each shard's node, and holds that node's rows of the key-value tables.
/// It handles requests in the order in which they arrive.
using KvShard = caf::typed_actor<Call<pb::KvMake, pb::Ready>,       //
                                 Call<KvPullRequest, KvPullReply>,  //
                                 Call<KvPushRequest, pb::Ready>,    //
                                 Notice<pb::KvMembership>, Reminders>;

/// The task master runs on the master's node, and hands tasks to clients that have their own
/// training loop.
using TaskMaster = caf::typed_actor<Call<pb::DatasetCall, pb::DatasetNews>,  //
                                    Call<pb::SaveRequest, pb::SaveAnswer>,   //
                                    Reminders>;

/// A cache node stores bytes by dataset and key. It answers a CacheSet with an empty CacheValues.
using CacheNode = caf::typed_actor<Call<pb::CacheGet, pb::CacheValues>,  //
                                   Call<pb::CacheSet, pb::CacheValues>,  //
                                   Call<pb::CacheCount, pb::CacheContent>>;

/// All the built-in protocols. A message that arrives at a node goes to the first of them that
/// takes its type.
using Protocols =
    std::tuple<Master, Member, Feeder, Trainer, Shard, KvDirectory, KvShard, TaskMaster, CacheNode>;

}  // namespace troupe
