#pragma once

#include "runtime/nn/item_catalogue.hpp"
#include "runtime/nn/layer.hpp"

namespace troupe {

/// Ranks each record's item among all the items that its history lacks, by the dot products of its
/// row of `users` with the rows of `items`. Ties count against the model, and an item outside the
/// catalogue is a miss. It adds the ranks, those of popularity, and the loss of the softmax over
/// the same items to `outcome`.
void rank_items(const pb::Batch& batch, const Schema& schema, const ItemCatalogue& catalogue,
                InputView users, InputView items, Outcome& outcome);

}  // namespace troupe
