#include <spdlog/spdlog.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "actors/startup/model_loaders.hpp"
#include "apps/cli/flags/cluster_flags.hpp"
#include "apps/cli/terminal/signals.hpp"
#include "runtime/data/input/remote_folder.hpp"
#include "runtime/data/input/urls.hpp"
#include "runtime/host/machine.hpp"
#include "runtime/host/systemd_watchdog.hpp"
#include "runtime/net/tcp_transport.hpp"
#include "runtime/serving/routes.hpp"

namespace troupe::cli {
namespace {

/// A symbolic link keeps its own name, because it may be pointed at another folder later.
std::string served_name_of(const std::string& folder) {
  std::filesystem::path path = std::filesystem::absolute(folder).lexically_normal();
  return (path.has_filename() ? path : path.parent_path()).filename();
}

std::vector<ModelSource> sources_to_serve(const Arguments& arguments, const Host& host) {
  std::vector<ModelSource> sources;
  for (const std::string& folder : arguments.all("MODEL")) {
    if (!scheme_of(folder).empty() || RemoteFolder::at(host, folder, {})) {
      throw UsageError(
          "{}: a served model must be on a local or mounted disk\n  copy it there first; the "
          "server notices when the copy is replaced",
          folder);
    }
    if (std::error_code ignored; std::filesystem::is_regular_file(folder, ignored))
      throw UsageError("{} is a file, and MODEL must be the folder of a saved model", folder);
    const std::string name = folder.empty() ? "" : served_name_of(folder);
    if (name.empty()) throw UsageError("{} has no name to serve it under", quote(folder));
    if (std::ranges::count(sources, name, &ModelSource::name) > 0) {
      throw UsageError("two models are both named {}\n  rename a folder, or make a link to it",
                       quote(name));
    }
    sources.push_back({name, folder, arguments.text("--follow")});
  }
  if (arguments.has("--follow") && sources.size() != 1)
    throw UsageError("--follow takes one MODEL, which is the --output of the job");
  return sources;
}

HttpSettings listening_settings(const Arguments& arguments) {
  HttpSettings settings;
  settings.address = address_of(arguments, "--listen").value_or(Address{"127.0.0.1", 8000});
  settings.address.host = numeric_host(settings.address.host);
  const Security& security = settings.security = security_of(arguments);
  const bool has_tls = !security.certificate.empty();
  if (has_tls == security.key.empty()) throw UsageError("--tls-cert and --tls-key go together");
  if (!has_tls && !security.ca.empty()) throw UsageError("--tls-ca needs --tls-cert and --tls-key");
  if (!has_tls && !security.insecure && !is_loopback(settings.address.host)) {
    throw UsageError(
        "listening on {} would let other machines in\n  pass --tls-cert and --tls-key, or "
        "--insecure on a network that you trust",
        settings.address.host);
  }
  settings.threads = settings.workers = arguments.count("--threads", usable_cores(), 1, 1024);
  return settings;
}

void serve_models(const Arguments& arguments, const Host& host) {
  HttpSettings settings = listening_settings(arguments);
  const auto models = std::make_shared<ServedModels>(sources_to_serve(arguments, host),
                                                     version_preparer(settings.threads));
  catch_signals();
  // A request can arrive before the server's constructor has returned.
  std::atomic<const HttpServer*> started = nullptr;
  ServingRoutes routes(models, host.clock,
                       {TROUPE_VERSION, !settings.security.ca.empty(), [&started] {
                          const HttpServer* server = started;
                          return server == nullptr ? HttpCounts() : server->counts();
                        }});
  settings.make_handler = [&routes] { return std::bind_front(&ServingRoutes::answer, &routes); };
  settings.answer_together = std::bind_front(&ServingRoutes::answer_together, &routes);
  settings.cost_of = ServingRoutes::cost_of;
  HttpServer server(std::move(settings));
  started = &server;
  const ModelLoaders loaders(host, models);
  spdlog::info("serving on {}", server.url());

  SystemdWatchdog watchdog(host.clock);
  while (!has_signal()) {
    loaders.check();
    watchdog.report([] {});
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  server.stop();
  spdlog::info("the server has stopped");
}

}  // namespace

Command serve_command() {
  return {"serve",
          "Answer requests for predictions over HTTP, and take up new versions of the models",
          "troupe serve models/churn --listen 127.0.0.1:8000",
          {{"MODEL", "DIR...",
            "The folders of saved models. Each is served under its folder's name", "", true},
           {"--listen", "HOST:PORT",
            "The address to listen on (default: 127.0.0.1:8000). Port 0\npicks a free one"},
           local_path({"--follow", "STATE",
                       "Also serve the checkpoints of the job that has this --state\n"
                       "folder. MODEL is then that job's --output"}),
           {"--threads", "N", "Threads that answer requests (default: all available cores)"},
           {"--tls-cert", "FILE", "Speak HTTPS, with this certificate"},
           {"--tls-key", "FILE", "The private key of --tls-cert"},
           {"--tls-ca", "FILE", "Require client certificates that this authority has signed"},
           {"--insecure", "", "Allow connections from other machines without TLS"}},
          serve_models};
}

}  // namespace troupe::cli
