#include "runtime/data/scan/dictionary_maker.hpp"

#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/data/formats/format.hpp"

namespace troupe {
namespace {

std::vector<size_t> slots_of_inputs(const Schema& schema, const std::vector<std::string>& inputs) {
  std::vector<size_t> slots;
  for (const std::string& input : inputs) {
    std::ranges::copy(id_slots_named(schema, input), std::back_inserter(slots));
  }
  return slots;
}

void sort_distinct(std::vector<uint64_t>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace

DictionaryMaker::DictionaryMaker(const ScanSettings& settings)
    : wants_names_(find_format(settings.input.format()).has_names && settings.keep_names),
      id_of_(settings.input),
      min_count_(settings.min_count) {
  const Schema schema = schema_of(settings.input);
  id_slots_ = schema.id_slots.size();
  std::vector<std::string> counted = settings.needs.drawn_from;
  if (counted.empty() && (min_count_ > 1 || settings.extends_vocabulary)) counted = {"@ids"};
  counted_slots_ = slots_of_inputs(schema, counted);
  triple_slots_ = slots_of_inputs(schema, settings.needs.triple);
}

void DictionaryMaker::count(uint64_t id, uint64_t occurrences) {
  counts_[id] += occurrences;
  if (counts_.size() <= kMaxIds) return;
  throw Error(
      "the data has more than {} different words or ids to count\n  to get fewer words, pass "
      "--lowercase, --split-punctuation or a lower --ngrams",
      kMaxIds);
}

void DictionaryMaker::add_triple(uint64_t hash) {
  too_many_triples_ = too_many_triples_ || triples_.size() == kMaxTriples;
  too_many_triples_ ? void(std::exchange(triples_, {})) : triples_.push_back(hash);
}

void DictionaryMaker::add(const Record& record) {
  for (const size_t slot : counted_slots_) {
    for (const uint64_t id : record.ids_in(slot)) count(id, 1);
  }
  if (triple_slots_.size() != 3) return;
  const auto only = [&](size_t part) {
    const auto ids = record.ids_in(triple_slots_[part]);
    return ids.empty() ? 0 : ids[0];
  };
  add_triple(hash_of_triple(only(0), only(1), only(2)));
}

pb::Dictionary DictionaryMaker::findings() const {
  pb::Dictionary found;
  found.set_names(names_.text());
  for (const auto& [id, occurrences] : counts_) {
    found.add_ids(id);
    found.add_counts(occurrences);
  }
  found.mutable_triples()->Assign(triples_.begin(), triples_.end());
  found.set_too_many_triples(too_many_triples_);
  return found;
}

void DictionaryMaker::add(const pb::Dictionary& findings, bool trained) {
  names_.add_all(findings.names());
  for (int i = 0; i < std::min(findings.ids_size(), findings.counts_size()); ++i) {
    count(findings.ids(i), trained ? findings.counts(i) : 0);
  }
  too_many_triples_ = too_many_triples_ || findings.too_many_triples();
  for (const uint64_t hash : findings.triples()) add_triple(hash);
}

pb::Dictionary DictionaryMaker::freeze(const pb::Dictionary& inherited) {
  // An id that an earlier job admitted stays in the vocabulary, whatever this job's minimum count
  // is.
  const absl::flat_hash_set<uint64_t> admitted(inherited.ids().begin(), inherited.ids().end());
  add(inherited, true);
  absl::erase_if(counts_, [&](const auto& entry) {
    return triple_slots_.empty() && entry.second < min_count_ && !admitted.contains(entry.first);
  });
  if (counts_.empty() && !counted_slots_.empty()) {
    throw Error("no word or id occurs {} times or more\n  pass a lower --min-count", min_count_);
  }
  std::vector<std::pair<uint64_t, uint64_t>> sorted(counts_.begin(), counts_.end());
  std::ranges::sort(sorted, {},
                    [](const auto& entry) { return std::pair(~entry.second, entry.first); });
  pb::Dictionary made;
  if (inherited.has_items()) *made.mutable_items() = inherited.items();
  for (const auto& [id, occurrences] : sorted) {
    made.add_ids(id);
    made.add_counts(occurrences);
  }
  const bool counts_all = counted_slots_.size() == id_slots_;
  for_each_name(names_.text(), [&](std::string_view name) {
    if (!counts_all || counts_.contains(id_of_(name))) made.mutable_names()->append(name) += '\n';
  });
  sort_distinct(triples_);
  too_many_triples_ ? made.set_too_many_triples(true)
                    : made.mutable_triples()->Assign(triples_.begin(), triples_.end());
  return made;
}

}  // namespace troupe
