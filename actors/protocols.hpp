#pragma once

// The map of the system.
//
//            Plan ─► master ─ ClosePass, Lease (to save) ─► shard
//   LeaseRequest,   ▲      ▲                                  │
//   TaskRead       ╱        ╲ Report                          │ Store, in shared memory
//            feeder ◄─Credit─ trainer ◄───────────────────────┘
//                   ─Parcel─►

#include "actors/caf.hpp"
#include "messages/wire.pb.h"

namespace troupe {

/// Every role says what it is doing, even while its work blocks.
using AnswersStatus = Call<pb::StatusRequest, pb::Status>;
/// The master gives each role the job before a stage needs it.
using TakesJob = Call<pb::Prepare, pb::Ready>;

/// Runs one job, once a shard, a feeder and a trainer have joined. A lease is answered when a task
/// is free.
using Master = caf::typed_actor<Call<pb::Plan, pb::Summary>,        //
                                Notice<pb::Join>,                   //
                                Call<pb::LeaseRequest, pb::Lease>,  //
                                Notice<pb::TaskRead>,               //
                                Notice<pb::Report>,                 //
                                Notice<pb::Failure>,                //
                                Notice<pb::Tick>,                   //
                                AnswersStatus>;

/// Reads tasks. Credit is answered when there are runs to hand out.
using Feeder = caf::typed_actor<TakesJob, Call<pb::Credit, pb::Parcel>, AnswersStatus>;

/// Asks the feeder for runs, trains or scores them on its threads, and reports to the master.
using Trainer = caf::typed_actor<TakesJob, AnswersStatus>;

/// Owns the partitions.
using Shard = caf::typed_actor<TakesJob,                             //
                               Call<pb::ClosePass, pb::Ready>,       //
                               Call<pb::Lease, pb::SavedPartition>,  //
                               AnswersStatus>;

}  // namespace troupe
