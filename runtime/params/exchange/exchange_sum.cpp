#include "runtime/params/exchange/exchange_sum.hpp"

#include <algorithm>

#include "runtime/kernels/elementwise.hpp"

namespace troupe {

ExchangeSum::ExchangeSum(TableSpecs specs)
    : specs_(std::move(specs)), listed_(specs_.size()), total_(specs_.size()) {}

void ExchangeSum::clear() {
  for (Listed& table : listed_) {
    table.keys.clear();
    table.starts.resize(1);
  }
}

void ExchangeSum::list(const Exchange& part) {
  for (size_t table = 0; table < listed_.size(); ++table) {
    const KeySet& keys = part[table].keys;
    Listed& listed = listed_[table];
    listed.keys.insert(listed.keys.end(), keys.data(), keys.data() + keys.size());
    listed.starts.push_back(listed.keys.size());
  }
}

Exchange& ExchangeSum::unite() {
  for (size_t table = 0; table < listed_.size(); ++table) {
    Listed& listed = listed_[table];
    TableExchange& total = total_[table];
    listed.numbers.resize(listed.keys.size());
    total.keys.clear();
    total.keys.add(listed.keys, listed.numbers.data());
    std::ranges::fill(total.keys.occurrences(), 0);
    total.clicks.clear();
    total.gradients.assign(total.keys.size() * specs_[table].width(), 0);
  }
  return total_;
}

std::span<const uint32_t> ExchangeSum::numbers(size_t part, size_t table) const {
  const Listed& listed = listed_[table];
  return std::span(listed.numbers)
      .subspan(listed.starts[part], listed.starts[part + 1] - listed.starts[part]);
}

void ExchangeSum::add(size_t part, const Exchange& exchange) {
  for (size_t table = 0; table < listed_.size(); ++table) {
    const TableExchange& from = exchange[table];
    TableExchange& total = total_[table];
    total.rate_factor = from.rate_factor;
    if (is_dense(specs_[table])) {
      if (total.gradients.empty()) {
        total.gradients = from.gradients;
      } else {
        add_scaled(from.gradients.data(), 1, total.gradients);
      }
      continue;
    }
    const size_t width = specs_[table].width();
    if (!from.clicks.empty()) total.clicks.resize(total.keys.size());
    for (size_t i = 0; const uint32_t at : numbers(part, table)) {
      add_scaled(&from.gradients[i * width], 1, {&total.gradients[at * width], width});
      total.keys.occurrences()[at] += from.keys.occurrences(i);
      if (!from.clicks.empty()) total.clicks[at] += from.clicks[i];
      ++i;
    }
  }
}

}  // namespace troupe
