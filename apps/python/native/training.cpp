// This file binds commands, sessions and saved models to Python.

#include <fcntl.h>

#include "apps/cli/flags/embedded_command.hpp"
#include "apps/cli/jobs/saved_towers.hpp"
#include "apps/cli/run.hpp"
#include "apps/cli/terminal/warning_log.hpp"
#include "apps/python/native/handle.hpp"
#include "apps/python/native/log_relay.hpp"
#include "apps/python/native/proto_json.hpp"
#include "apps/python/native/session.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/data/input/bad_row_log.hpp"
#include "runtime/data/input/read_batches.hpp"
#include "runtime/data/input/remote_folder.hpp"
#include "runtime/data/input/warn_once.hpp"
#include "runtime/inference/predictor.hpp"
#include "runtime/inference/table_rows.hpp"
#include "runtime/inference/unknown_values.hpp"
#include "runtime/job/built_in_models.hpp"
#include "runtime/job/resolve.hpp"
#include "runtime/job/text_format.hpp"
#include "runtime/params/exchange/dispatcher.hpp"
#include "runtime/storage/remote/opened_model.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe::python {
namespace {

/// Collects rows of floats for a NumPy array.
struct Rows {
  std::vector<float> values = {};
  size_t width = 0;

  void add(const Matrix& matrix, size_t first, size_t end) {
    const float* all = matrix.values.data();
    values.insert(values.end(), all + first * matrix.width, all + end * matrix.width);
    width = matrix.width;
  }
  Array<float> take() { return array_of(std::move(values), std::max<size_t>(width, 1)); }
};

/// The recommendations of a call, with an entry in each list for each of them.
struct Recommended {
  std::vector<std::string> users;
  std::vector<std::string> items;
  std::vector<float> scores;
};

/// Returns names as Python's strings. Bytes that are not UTF-8 are kept as `os.fsdecode` keeps
/// them.
py::list strings_of(const std::vector<std::string>& names) {
  py::list strings;
  for (const std::string& name : names) {
    PyObject* text = PyUnicode_DecodeUTF8(name.data(), std::ssize(name), "surrogateescape");
    if (text == nullptr) throw py::error_already_set();
    strings.append(py::reinterpret_steal<py::object>(text));
  }
  return strings;
}

py::tuple tuple_of(cli::NamedVectors tower) {
  return py::make_tuple(strings_of(tower.names),
                        Rows{std::move(tower.vectors.values), tower.vectors.width}.take());
}

/// Returns a saved model as JSON, without the parts that may be large.
std::string brief_json_of(const pb::SavedModel& model) {
  pb::SavedModel brief;
  *brief.mutable_job()->mutable_graph() = model.job().graph();
  *brief.mutable_job()->mutable_input() = model.job().input();
  *brief.mutable_tables() = model.tables();
  brief.set_passes(model.passes());
  brief.set_records_trained(model.records_trained());
  return json_of(brief);
}

/// Returns a regression's predictions for the last batch, before they got the labels' scale.
const Matrix& standardised_predictions(const Predictor& predictor, const pb::Job& job) {
  return *std::get<Matrix*>(*predictor.network().find(job.graph().layer().rbegin()->input(0)));
}

/// A saved model's weights in memory. Thread-safe.
class LoadedModel {
 public:
  explicit LoadedModel(const std::string& folder)
      : folder_(folder),
        pinned_(machine_.disk, folder),
        model_(read_model(pinned_, folder)),
        store_(load_weights(pinned_, folder, model_)) {}

  std::string description() { return brief_json_of(model_); }

  /// Scores the input that `flags` describe, which are those of `troupe predict`. A bad row that is
  /// skipped gets NaNs. With `standardised`, a regression's predictions are counted in spreads from
  /// the centre of its labels, so that a float keeps their digits.
  Rows predict(const cli::GivenFlags& flags, bool standardised, LogRelay& relay) {
    forget_file_warnings();
    const InterruptionCheck interruption([&] { relay.check(); });
    const Host host = pinned_.in(machine_.host);
    const pb::Job job = resolve_job(host, arguments_of(cli::predict_command(), flags).job());
    Predictor predictor(job, *store_, 1);
    UnknownValues unknown(job, *store_);
    BadRowLog bad_rows(host.disk, job.max_bad_rows(), job.output());
    Rows rows;
    for_each_batch(host, job.input(), whole_files(host, job.input(), job.test()), Labels::kIgnored,
                   bad_row_policy(job.max_bad_rows()), [&](const pb::Batch& batch) {
                     relay.check();
                     unknown.add(batch);
                     const Matrix& scaled = predictor.scores(batch);
                     const Matrix& scores = standardised && job.input().has_target()
                                                ? standardised_predictions(predictor, job)
                                                : scaled;
                     size_t done = 0;
                     for (const pb::BadRow& bad : batch.bad_rows()) {
                       bad_rows.add(bad);
                       rows.add(scores, std::exchange(done, bad.position()), bad.position());
                       rows.values.resize(rows.values.size() + rows.width, NAN);
                     }
                     rows.add(scores, done, batch.records());
                   });
    unknown.warn();
    bad_rows.summarise();
    return rows;
  }

  /// `flags` are those of `troupe recommend`, here and in `user_vectors`.
  Recommended recommend(const cli::GivenFlags& flags, LogRelay& relay) {
    const cli::Arguments arguments = arguments_of(cli::recommend_command(), flags);
    Recommended all;
    with_users(arguments, relay, [&](cli::SavedTowers& own, const Host& host, const pb::Job& job) {
      own.recommend(host, job, cli::RecommendSettings::of(arguments),
                    [&](const std::string& user, const Ranking& ranking) {
                      for (const ScoredItem& found : ranking) {
                        all.users.push_back(user);
                        all.items.push_back(own.name_of(found.item));
                        all.scores.push_back(found.score);
                      }
                    });
    });
    return all;
  }

  cli::NamedVectors user_vectors(const cli::GivenFlags& flags, LogRelay& relay) {
    cli::NamedVectors users;
    with_users(arguments_of(cli::recommend_command(), flags), relay,
               [&](cli::SavedTowers& own, const Host& host, const pb::Job& job) {
                 users = own.users(host, job);
               });
    return users;
  }

  cli::NamedVectors item_vectors() {
    const std::lock_guard lock(mutex_);
    return towers().items();
  }

  /// Returns the values of each of `layers` for the records in `text`. The values of the loss layer
  /// are its predictions.
  std::vector<Rows> values(const std::string& text, const std::vector<std::string>& layers) {
    const std::lock_guard lock(mutex_);
    if (!predictor_) predictor_.emplace(model_.job(), *store_, 1);
    std::vector<Rows> all(layers.size());
    for_each_batch_of(text, model_.job().input(), [&](const pb::Batch& batch) {
      check_signals();
      const Matrix& scores = predictor_->scores(batch);
      for (size_t i = 0; i < layers.size(); ++i) {
        const Value* value = predictor_->network().find(layers[i]);
        if (value == nullptr || std::holds_alternative<Embedded*>(*value))
          throw UsageError("the model has no layer {} with values to fetch", quote(layers[i]));
        const Matrix& matrix =
            std::holds_alternative<Matrix*>(*value) ? *std::get<Matrix*>(*value) : scores;
        all[i].add(matrix, 0, matrix.records);
      }
    });
    return all;
  }

  std::pair<std::vector<uint64_t>, Rows> table(size_t index) {
    std::pair<std::vector<uint64_t>, Rows> table{{},
                                                 {{}, store_->tables().all.at(index).spec.width()}};
    for (const RowView& row : rows_in_key_order(*store_, index)) {
      table.first.push_back(row.key);
      table.second.values.insert(table.second.values.end(), row.weights.begin(), row.weights.end());
    }
    return table;
  }

  std::vector<std::string> names(std::span<const uint64_t> ids) const {
    const KeyNames known(model_.job());
    std::vector<std::string> names;
    for (const uint64_t id : ids) names.push_back(known.of(id));
    return names;
  }

 private:
  /// The caller must hold `mutex_`.
  cli::SavedTowers& towers() {
    return towers_ ? *towers_ : towers_.emplace(folder_, model_, *store_);
  }

  /// Calls `use(towers, host, job)` with the job that reads the users of `arguments`.
  template <class Use>
  void with_users(const cli::Arguments& arguments, LogRelay& relay, Use use) {
    require_towers(model_.job());
    forget_file_warnings();
    const InterruptionCheck interruption([&] { relay.check(); });
    const Host host = pinned_.in(machine_.host);
    const pb::Job job = resolve_job(host, arguments.job());
    const std::lock_guard lock(mutex_);
    use(towers(), host, job);
  }

  RealHost machine_;
  std::string folder_;
  /// Keeps the settings that belong to the loaded weights, even if the folder gets a new model.
  PinnedModel pinned_;
  pb::SavedModel model_;
  std::unique_ptr<ParameterStore> store_;
  std::mutex mutex_;
  std::optional<Predictor> predictor_;
  std::optional<cli::SavedTowers> towers_;
};

/// Calls a method of the model that reads the data in `flags`, and relays its log to `show`.
template <class Result>
Result call_on_data(Handle<LoadedModel>& own,
                    Result (LoadedModel::*method)(const cli::GivenFlags&, LogRelay&),
                    const cli::GivenFlags& flags, const py::function& show) {
  return LogRelay::during(show, [&](LogRelay& relay) {
    return own.with([&](LoadedModel& model) { return (model.*method)(flags, relay); });
  });
}

void bind_model(py::module_& module) {
  using Own = Handle<LoadedModel>;
  Own::bind(module, "LoadedModel")
      .def(py::init<std::string>())
      .def("description", Own::call(&LoadedModel::description))
      .def("predict",
           [](Own& own, const cli::GivenFlags& flags, bool standardised, const py::function& show) {
             return LogRelay::during(show,
                                     [&](LogRelay& relay) {
                                       return own.with([&](LoadedModel& model) {
                                         return model.predict(flags, standardised, relay);
                                       });
                                     })
                 .take();
           })
      .def("recommend",
           [](Own& own, const cli::GivenFlags& flags, const py::function& show) {
             const Recommended all = call_on_data(own, &LoadedModel::recommend, flags, show);
             return py::make_tuple(strings_of(all.users), strings_of(all.items), all.scores);
           })
      .def("user_vectors",
           [](Own& own, const cli::GivenFlags& flags, const py::function& show) {
             return tuple_of(call_on_data(own, &LoadedModel::user_vectors, flags, show));
           })
      .def("item_vectors",
           [](Own& own) { return tuple_of(Own::call(&LoadedModel::item_vectors)(own)); })
      .def("values",
           [](Own& own, const std::string& text, const std::vector<std::string>& layers) {
             py::list arrays;
             for (Rows& rows : Own::call (&LoadedModel::values)(own, text, layers))
               arrays.append(rows.take());
             return arrays;
           })
      .def("table",
           [](Own& own, size_t index) {
             auto [ids, rows] = Own::call(&LoadedModel::table)(own, index);
             return py::make_tuple(array_of(std::move(ids)), rows.take());
           })
      .def("names", [](Own& own, const Array<uint64_t>& ids) {
        return own.with([&](LoadedModel& model) { return model.names(span_of(ids)); });
      });
}

/// Returns the settings that --storage gives, or none if `storage` is empty.
pb::Input input_with(const std::string& storage) {
  pb::Input input;
  if (!storage.empty()) input.mutable_storage()->set_name(storage);
  return input;
}

/// Binds what the package needs to run a command as a Python function, and to reword its messages.
void bind_calls(py::module_& module) {
  module.def("call", [](const std::string& name, const cli::GivenFlags& flags,
                        const py::function& show, size_t bar_columns) {
    cli::keep_freed_memory();
    return py::bytes(LogRelay::during(show, [&](LogRelay& relay) {
      return without_gil([&] {
        return cli::run_embedded(
            name, flags, [&] { relay.check(); }, bar_columns);
      });
    }));
  });
  module.def("flags", [](const std::string& command) {
    std::map<std::string, std::string> values;
    for (const cli::Flag& flag : cli::find_command(command).flags) values[flag.names] = flag.value;
    return values;
  });
  module.def("model_names", [] {
    std::vector<std::string> names;
    for (const BuiltInModel& model : built_in_models()) names.emplace_back(model.name);
    return names;
  });
  module.def("format_names", format_names);
  module.def("is_table_format", [](const std::string& name) {
    return name != "recordio" && find_format(name).is_table;
  });
  module.def("describe_model", [](const std::string& folder, const std::string& storage) {
    return without_gil([&] {
      RealHost machine;
      const OpenedModel model(machine.host, folder, input_with(storage),
                              OpenedModel::Use::kDescribe);
      return brief_json_of(read_model(model.host().disk, folder));
    });
  });
  module.def("is_remote", [](const std::string& path, const std::string& storage) {
    return without_gil([&] {
      RealHost machine;
      return RemoteFolder::at(machine.host, path, input_with(storage)).has_value();
    });
  });
  module.def("adopt_scratch", [](const std::string& folder) {
    return without_gil([&] {
      static std::once_flag first_folder;
      std::call_once(first_folder, TempFolder::remove_abandoned);
      return ::fcntl(TempFolder::adopt(folder).get(), F_DUPFD_CLOEXEC, 0);
    });
  });
}

}  // namespace

void bind_training(py::module_& module) {
  module.def("command", [](const std::string& name, const cli::GivenFlags& flags) {
    cli::keep_freed_memory();
    return py::bytes(without_gil([&] { return cli::run_embedded(name, flags, check_signals); }));
  });
  cli::set_log_level("info");
  module.def("set_log_level", cli::set_log_level);
  module.def("read_feed", [](const std::string& path) {
    PosixDisk disk;
    return json_of(read_text_file<pb::DataFeedDesc>(disk, path));
  });
  module.def("feed_as_text",
             [](const std::string& json) { return to_text(from_json<pb::DataFeedDesc>(json)); });
  module.def("hash_names", [](const std::vector<std::string>& names, uint32_t places) {
    std::vector<uint32_t> chosen;
    for (const PartitionId id : HashName(places).dispatch(names)) chosen.push_back(number(id));
    return chosen;
  });
  using Own = Handle<Session>;
  Own::bind(module, "Session")
      .def(py::init<std::string, Security>())
      .def("train", Own::call(&Session::train))
      .def("save", Own::call(&Session::save));
  bind_calls(module);
  bind_model(module);
}

}  // namespace troupe::python
