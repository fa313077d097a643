#include "runtime/serving/routes.hpp"

#include "actors/startup/model_loaders.hpp"
#include "runtime/host/real_host.hpp"
#include "tests/fixtures/shop_rows.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

/// The routes of a server that has the model `m`, without a socket.
struct RoutedModel : Workspace {
  void load(const std::string& rows, const std::string& flags) {
    write("rows.csv", rows);
    output("troupe train --threads 1 --passes 1 --train rows.csv --output m " + flags);
    const ModelLoaders loaders(machine.host, models);
    REQUIRE(eventually([&] { return models->current("m") != nullptr; }));
  }
  HttpResponse get(const std::string& route) { return routes.answer({"GET", route}); }
  HttpResponse post(const std::string& route, const std::string& body) {
    return routes.answer({.method = "POST", .path = route, .body = body});
  }
  Json ask(const std::string& verb, const Json& body) {
    const HttpResponse response = post("/v1/models/m:" + verb, body.dump());
    REQUIRE_MESSAGE(response.status == 200, response.body);
    return Json::parse(response.body);
  }

  RealHost machine;
  std::shared_ptr<ServedModels> models = std::make_shared<ServedModels>(
      std::vector<ModelSource>{{"m", path("m")}}, version_preparer(1));
  ServingRoutes routes{models, machine.clock, {}};
};

constexpr const char* kOfferFlags = "--label click --ignore buy,spend,coin --model ";

TEST_CASE_FIXTURE(RoutedModel,
                  "served scores are those of predict, alone, together or in a context") {
  load(shop_offers(600), kOfferFlags + std::string("deepfm --item item --history history"));
  const Json user{{"user", "u3"}, {"history", {"i1", "i4"}}, {"city", "c1"}};
  Json candidates;
  Json rows;
  std::string file;
  for (int i = 0; i < 300; ++i) {
    candidates.push_back({{"item", fmt::format("i{}", i % 35)}, {"price", i / 3.0}});
    rows.push_back(user);
    rows.back().update(candidates.back());
    file += rows.back().dump() + '\n';
  }
  write("asked.jsonl", file);
  const std::vector<std::string> expected = lines("troupe predict m --data asked.jsonl");
  const Json together = ask("predict", {{"instances", rows}})["predictions"];
  const Json shared = ask("predict", {{"context", user}, {"instances", candidates}})["predictions"];
  REQUIRE(expected.size() == 300);
  CHECK(expected[0] != expected[1]);
  for (size_t i = 0; i < expected.size(); ++i) {
    const doctest::Approx score(std::stod(expected[i]));
    CHECK(together.at(i).get<double>() == score);
    CHECK(shared.at(i).get<double>() == score);
    const Json alone = ask("predict", {{"instances", Json::array({rows[i]})}});
    CHECK(alone["predictions"].at(0).get<double>() == score);
  }
}

TEST_CASE_FIXTURE(RoutedModel, "requests that are scored together get the answers they get alone") {
  load(shop_offers(600),
       "--labels click,buy --ignore spend,coin --model mmoe --item item --history history");
  const auto v1 = [](const std::string& rows) {
    return HttpRequest{.method = "POST", .path = "/v1/models/m:predict", .body = rows};
  };
  const auto v2 = [](const std::string& id, const std::string& city) {
    const Json input{{"name", "city"}, {"shape", {1}}, {"datatype", "BYTES"}, {"data", {city}}};
    const Json body{{"id", id}, {"inputs", Json::array({input})}};
    return HttpRequest{.method = "POST", .path = "/v2/models/m/infer", .body = body.dump()};
  };
  std::vector requests{v1(R"({"instances":[{"item":"i1","history":["i2"]},{"price":3}]})"),
                       v2("a", "c1"),
                       v1(R"({"context":{"city":"c1"},"instances":[{"item":"i2"}]})"),
                       v1(R"({"instances":[]})"),
                       v2("b", "c2"),
                       v1(R"({"inputs":{"item":["i3","i4","i5"]}})"),
                       HttpRequest{"POST", "/nowhere"},
                       HttpRequest{"POST", "/nowhere"}};
  const auto answered_by = [&](ServingRoutes& together) {
    std::vector<HttpTurn> turns;
    turns.reserve(requests.size());
    for (const HttpRequest& request : requests) turns.push_back({&request});
    together.answer_together(turns);
    std::string answered;
    for (const HttpTurn& turn : turns) {
      answered += turn.response ? 'y' : 'n';
      if (!turn.response) continue;
      const HttpResponse alone = routes.answer(*turn.request);
      CHECK(turn.response->headers == alone.headers);
      const Json got = Json::parse(turn.response->body).flatten();
      const Json expected = Json::parse(alone.body).flatten();
      CHECK(got.size() == expected.size());
      for (const auto& [key, value] : expected.items()) {
        CHECK((value.is_number() ? got.at(key).get<double>() == doctest::Approx(value.get<double>())
                                 : got.at(key) == value));
      }
    }
    return answered;
  };
  ServingRoutes counted(models, machine.clock, {});
  CHECK(answered_by(counted) == "yynnyynn");
  const std::string metrics = counted.answer({"GET", "/metrics"}).body;
  CHECK(metrics == Has{"troupe_serve_requests_total{model=\"m\",code=\"200\"} 4\n"});
  CHECK(metrics == Has{"troupe_serve_rows_total{model=\"m\"} 7\n"});

  ServingRoutes guarded(models, machine.clock, {.needs_certificate = true});
  CHECK(answered_by(guarded) == "nnnnnnnn");
  requests.push_back(v1(R"({"instances":[{"price":1},{"price":"dear"}]})"));
  CHECK(answered_by(routes) == "nynnynnnn");
}

TEST_CASE_FIXTURE(RoutedModel, "a served regression far from zero keeps its digits") {
  std::string rows = "y,x\n";
  for (int i = 0; i < 400; ++i) rows += fmt::format("{}.5,{}\n", 1'700'000'000 + i % 40, i % 40);
  load(rows, "--label y --objective regression --model lr");
  const double expected =
      std::stod(output("printf 'x\\n7\\n' > x.csv; troupe predict m --data x.csv"));
  const Json v1 = Json::parse(post("/v1/models/m:predict", R"({"instances":[{"x":7}]})").body);
  CHECK(std::abs(v1["predictions"].at(0).get<double>() - expected) < 1e-3);
  const Json v2 =
      Json::parse(post("/v2/models/m/infer",
                       R"({"inputs":[{"name":"x","shape":[1],"datatype":"INT8","data":[7]}]})")
                      .body);
  CHECK(v2["outputs"][0]["datatype"] == "FP64");
  CHECK(v2["outputs"][0]["data"] == v1["predictions"]);
}

TEST_CASE_FIXTURE(RoutedModel, "the serving routes say why they refuse, and count what they see") {
  const std::string body =
      R"({"instances":[{"city":"c1"},{"city":"Oz"},{"city":"c2"},{"city":"c1"}]})";
  CHECK(get("/v2/health/live").status == 200);
  CHECK(get("/v2/health/ready").status == 503);
  CHECK(post("/v1/models/m:predict", body).status == 503);
  load(shop_offers(600), kOfferFlags + std::string("lr"));
  const std::string version = models->current("m")->name;
  CHECK(get("/v2/health/ready").status == 200);
  CHECK(get("/v2/models/m/versions/" + version + "/ready").status == 200);
  CHECK(get("/v2/models/m/versions/1/ready").status == 404);
  CHECK(get("/v1/models/m:predict").status == 405);
  CHECK(get("/nowhere").status == 404);
  CHECK(post("/v1/models/other:predict", body).status == 404);
  CHECK(post("/v1/models/m:recommend", body).body == Has{"use /v1/models/m:predict"});
  CHECK(post("/v1/models/m:neighbours", R"({"instances":["city=Oz"]})").body == Has{"no row for"});
  CHECK(post("/v1/models/m:neighbours", R"({"instances":[],"table":"t"})").body == Has{"no table"});
  CHECK(post("/v1/models/m:predict", body).headers ==
        HttpHeaders{{"Troupe-Model-Version", version}});

  const std::string metrics = get("/metrics").body;
  CHECK(metrics == Has{"troupe_serve_requests_total{model=\"m\",code=\"200\"} 1\n"});
  CHECK(metrics == Has{"troupe_serve_errors_total{model=\"m\",code=\"400\"} 3\n"});
  CHECK(metrics == Has{"troupe_serve_errors_total{model=\"\",code=\"404\"} 2\n"});
  CHECK(metrics == Has{"troupe_serve_request_seconds_count{model=\"m\"} 5\n"});
  CHECK(metrics == Has{"troupe_serve_unknown_share{model=\"m\",column=\"city\"} 0.25\n"});
  CHECK(metrics == Has{"version=\"" + version + "\"} 1\n"});
  CHECK(get("/").headers.at(0).first == "Content-Security-Policy");

  ServingRoutes guarded(models, machine.clock, {.needs_certificate = true});
  CHECK(guarded.answer({"GET", "/v2/health/ready"}).status == 200);
  CHECK(guarded.answer({"GET", "/metrics"}).status == 403);
  CHECK(guarded.answer({.method = "GET", .path = "/metrics", .has_certificate = true}).status ==
        200);
}

TEST_CASE_FIXTURE(RoutedModel, "a served recommender reads a user's history and features") {
  load(shop_events(200), "--model retrieval --user-features city,age");
  write("asked.csv", "user,item,city,age\nu,i3,c1,30\nu,i4,c1,30\n");
  const Json expected = json("troupe recommend m --data asked.csv --top-k 4")["recommendations"];
  const Json user{{"history", {"i3", "i4"}}, {"city", "c1"}, {"age", 30}};
  const Json found =
      ask("recommend", {{"instances", Json::array({user})}, {"top_k", 4}})["recommendations"].at(0);
  REQUIRE(found.size() == 4);
  for (size_t i = 0; i < found.size(); ++i) {
    CHECK(found[i]["item"] == expected.at(i)["item"]);
    CHECK(found[i]["score"].get<double>() ==
          doctest::Approx(expected.at(i)["score"].get<double>()));
  }
  const Json with_stranger{{"instances", Json::array({user, Json{{"user", "u1"}}})}};
  CHECK(ask("recommend", with_stranger)["cold_users"] == 1);
  CHECK(post("/v1/models/m:predict", "{}").body == Has{"use /v1/models/m:recommend"});
  const Json too_many{{"instances", std::vector<Json>(101, user)}, {"top_k", 1000}};
  CHECK(post("/v1/models/m:recommend", too_many.dump()).body == Has{"at most 100000"});
  const Json words{{"instances", std::vector<std::string>(33, "item=i3")}};
  CHECK(post("/v1/models/m:neighbours", words.dump()).body == Has{"at most 32 words"});
}

TEST_CASE_FIXTURE(Workspace, "serve refuses flags that are unsafe or that contradict each other") {
  CHECK(error("troupe serve m --listen 0.0.0.0:0", 2) == Has{"--insecure"});
  CHECK(error("troupe serve m --tls-cert c", 2) == Has{"go together"});
  CHECK(error("troupe serve m --tls-ca c", 2) == Has{"--tls-ca needs"});
  CHECK(error("troupe serve a/m b/m/", 2) == Has{R"(both named "m")"});
  CHECK(error("troupe serve a b --follow state", 2) == Has{"--follow takes one MODEL"});
  CHECK(error("troupe serve m s3://bucket/n", 2) == Has{"local or mounted disk"});
}

}  // namespace
}  // namespace troupe::test
