#include <utility>

#include <doctest/doctest.h>

#include "core/api/kinds.hpp"
#include "core/engine/cache/informer.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/memory/dry_run.hpp"
#include "core/engine/plan/steps.hpp"
#include "tests/unit/core/world.hpp"

using namespace core;
using testing::object;

namespace {

const ObjectRef k_note{kinds::k_config_map, "default", "note"};
const Error k_down{.cause = "connection refused", .reason = kubeio::k_unreachable};

Object note(const std::string& more = "") {
  return object("metadata: {namespace: default, name: note" + more + "}");
}

Plan make_note(View& view) {
  const auto seen = view.get(k_control_plane, k_note, ReadMode::once);
  if (seen.is_unknown()) {
    return Plan::awaiting(seen.unknown());
  }
  return seen.is_present()
             ? Plan()
             : Plan::of(steps::create(k_control_plane, k_note.type, note().json(), "wanted"));
}

/// Hands the test an informer's watch handler, so that the test can send the watch events.
struct FakeWatchApi final : kubeio::Api {
  kubeio::CancelHandle list_and_watch(const Query& /*query*/, kubeio::WatchHandler given) override {
    handler = std::move(given);
    return nullptr;
  }
  kubeio::CancelHandle get(const ObjectRef& /*ref*/,
                           kubeio::Reply<std::optional<Object>> reply) override {
    asked = std::move(reply);
    return nullptr;
  }
  kubeio::CancelHandle list(const Query&, kubeio::Reply<Objects>) override { return nullptr; }
  kubeio::CancelHandle write(const kubeio::Write&, kubeio::Reply<std::optional<Object>>) override {
    return nullptr;
  }
  kubeio::CancelHandle fetch(const std::string&, kubeio::Reply<std::string>) override {
    return nullptr;
  }
  kubeio::CancelHandle discover(kubeio::Reply<kubeio::Discovery>) override { return nullptr; }
  kubeio::CancelHandle review(const kubeio::Access&, kubeio::Reply<bool>) override {
    return nullptr;
  }
  [[nodiscard]] Time server_time() const override { return {}; }

  kubeio::WatchHandler handler;
  kubeio::Reply<std::optional<Object>> asked;
};

}  // namespace

TEST_CASE("a failed read does not count as absent: nothing is written, and the job times out") {
  testing::World world;
  world.control_plane().set_outage(k_down);
  const auto outcome = world.driver.run(Job{"job", {{.reconcile = make_note, .limit = 10s}}});
  CHECK(outcome.steps.empty());
  REQUIRE(outcome.errors.size() == 1);
  CHECK(outcome.errors[0].kind == ErrorKind::unfinished);
  CHECK(outcome.errors[0].cause == "connection refused");
}

TEST_CASE("a job waits for an outage to end, and then writes once") {
  testing::World world;
  world.control_plane().set_outage(k_down);
  const auto recovery =
      world.loop.after(3s, [&] { world.control_plane().set_outage(std::nullopt); });
  const auto outcome = world.driver.run(Job{"job", {{.reconcile = make_note, .limit = 10s}}});
  CHECK(outcome.errors.empty());
  CHECK(outcome.steps.size() == 1);
}

TEST_CASE("a deletion spares an object that was recreated under the same name after the read") {
  testing::World world;
  world.control_plane().put(k_note.type, note(", uid: first"));
  const auto remove_first = [&](View& view) {
    const auto seen = view.get(k_control_plane, k_note, ReadMode::once);
    if (!seen.is_present() || seen->uid() != "first") {
      return Plan();
    }
    world.control_plane().put(k_note.type, note(", uid: second"));
    return Plan::of(steps::remove(k_control_plane, k_note.type, *seen, "unwanted"));
  };
  const auto outcome = world.driver.run(Job{"job", {{.reconcile = remove_first, .limit = 10s}}});
  CHECK(outcome.errors.empty());
  CHECK(world.control_plane().get(k_note)->uid() == "second");
}

TEST_CASE("a failed phase is followed by its undo, and the later phases do not run") {
  testing::World world;
  std::size_t attempted = 0;
  const auto undo = [&](const std::vector<Step>& steps) {
    attempted = steps.size();
    return std::vector<Phase>();
  };
  const auto outcome = world.driver.run(
      Job{"job",
          {{.reconcile = make_note},
           {.reconcile = [](View&) { return Plan::failing({.cause = "no"}); }, .undo = undo},
           {.reconcile = [](View&) { return Plan::failing({.cause = "reached"}); }}}});
  CHECK(attempted == 1);
  REQUIRE(outcome.errors.size() == 1);
  CHECK(outcome.errors[0].cause == "no");
}

TEST_CASE("a write that changes nothing is repeated with backoff") {
  testing::World world;
  world.control_plane().put(k_note.type, note());
  world.driver.start(
      {"idle", k_control_plane, {k_note.type}, [](View& view, const ObjectRef& ref) {
         const auto seen = view.get(k_control_plane, ref, ReadMode::watch_all);
         return Plan::of(steps::patch(k_control_plane, ref.type, *seen, Json::object(), "futile"));
       }});
  world.loop.run_for(1min);
  CHECK(world.steps.size() < 20);
  CHECK(world.driver.waits().size() == 1);
}

TEST_CASE("a controller writes nothing while the process is not the leader") {
  testing::World world;
  bool is_leader = false;
  world.driver.set_leader_check([&] { return is_leader; });
  world.driver.start({"notes",
                      k_control_plane,
                      {kinds::k_namespace, "", "default"},
                      [](View& view, const ObjectRef&) { return make_note(view); }});
  world.loop.run_for(5s);
  CHECK(world.steps.empty());
  is_leader = true;
  world.loop.run_for(1s);
  CHECK(world.control_plane().get(k_note).has_value());
}

TEST_CASE("a violated invariant is counted and reported, and its task writes nothing") {
  testing::World world;
  ReconcileFunc faulty;
  std::string violation;
  SUBCASE("a patch without a precondition") {
    violation = "an update or a patch has no precondition";
    faulty = [](View&) {
      return Plan::of({.endpoint = k_control_plane, .write = {.verb = Verb::patch, .ref = k_note}});
    };
  }
  SUBCASE("a deletion as a server-side dry run") {
    violation = "a deletion cannot be a server-side dry run";
    faulty = [](View&) {
      return Plan::of(
          steps::server_dry_run(steps::remove(k_control_plane, k_note.type, note(), "")));
    };
  }
  SUBCASE("two indexes with one name") {
    violation = "two indexes have the same name";
    faulty = [](View& view) {
      const Index by_name{"same", [](const Object& one) { return std::vector{one.name()}; }};
      const Index by_uid{"same", [](const Object& one) { return std::vector{one.uid()}; }};
      static_cast<void>(view.lookup(k_control_plane, {kinds::k_secret}, by_name, ""));
      static_cast<void>(view.lookup(k_control_plane, {kinds::k_secret}, by_uid, ""));
      return Plan();
    };
  }
  world.driver.start("sound", make_note);
  world.loop.run_for(1s);
  CHECK(world.driver.internal_errors() == 0);

  world.driver.start("faulty", faulty);
  world.loop.run_for(1s);
  CHECK(world.driver.internal_errors() > 0);
  const auto waits = world.driver.waits();
  REQUIRE(waits.size() == 1);
  CHECK(waits[0].object == "faulty");
  CHECK(waits[0].cause == "internal error: " + violation);
  CHECK(world.steps.size() == 1);
}

TEST_CASE("a dry run sees its own writes, and the server does not") {
  testing::World world;
  Driver driver(world.loop, dry_run_connector(world.loop, world.connector()), world);
  driver.connect(k_control_plane, {.server = "https://hub"});
  const auto outcome =
      driver.run(Job{"job", {{.reconcile = make_note}, {.reconcile = make_note, .reread = true}}});
  CHECK(outcome.steps.size() == 1);
  CHECK_FALSE(world.control_plane().get(k_note).has_value());
}

TEST_CASE("a dry run that waits for a terminating object sees the object go") {
  testing::World world;
  MemoryServer& server = world.control_plane();
  server.put(k_note.type, note(", finalizers: [example.com/hold]"));
  REQUIRE(server.write({.verb = Verb::remove, .ref = k_note}));
  const auto release = world.loop.after(5s, [&] {
    server.honours_finalizers = false;
    REQUIRE(server.write({.verb = Verb::remove, .ref = k_note}));
  });
  const auto await_deletion = [](View& view) {
    const auto seen = view.get(k_control_plane, k_note, ReadMode::watch);
    return seen.is_absent() ? Plan() : Plan::waiting({.cause = "the note is terminating"});
  };
  Driver driver(world.loop, dry_run_connector(world.loop, world.connector()), world);
  driver.connect(k_control_plane, {.server = "https://hub"});
  CHECK(driver.run(Job{"job", {{.reconcile = await_deletion, .limit = 30s}}}).errors.empty());
  CHECK_FALSE(server.get(k_note).has_value());
}

TEST_CASE("an informer never shows a state older than this process's own writes") {
  VirtualLoop loop;
  FakeWatchApi api;
  Informer informer(loop, {k_note.type}, true, [] { FAIL("no server has been restored"); });
  informer.start(api);
  const auto at = [](int version) {
    return note(", uid: u, resourceVersion: '" + std::to_string(version) + "'");
  };
  const auto shown = [&] {
    const Object* seen = informer.peek(k_note.ns, k_note.name);
    return seen == nullptr ? "none" : seen->meta().resource_version;
  };
  api.handler.on_list({at(1)});

  SUBCASE("an update") {
    informer.observe(at(5));
    api.handler.on_change(at(3), false);
    CHECK(shown() == "5");
    api.handler.on_change(at(6), false);
    CHECK(shown() == "6");
  }
  SUBCASE("a deletion") {
    informer.observe_deletion(k_note, "u");
    api.handler.on_change(at(3), false);
    CHECK(shown() == "none");
  }
  SUBCASE("a deletion, after a list that is older than the object") {
    informer.observe_deletion(k_note, "u");
    api.handler.on_list({});
    api.handler.on_change(at(3), false);
    CHECK(shown() == "none");
  }
  SUBCASE("a response that is older than the last watch event") {
    api.handler.on_change(at(7), true);
    informer.observe(at(5));
    CHECK(shown() == "none");
  }
  SUBCASE("an object that was written but is missing from a list is read from the server") {
    informer.observe(at(5));
    api.handler.on_list({});
    CHECK(shown() == "5");
    std::exchange(api.asked, nullptr)(kubeio::fail(k_down));
    loop.run_for(2s);
    CHECK(shown() == "5");
    api.asked(std::optional<Object>());
    CHECK(shown() == "none");
  }
}

namespace {

int times_derived = 0;

std::string derive_label(View& view, const std::string& key) {
  ++times_derived;
  const auto seen = view.get(k_control_plane, k_note, ReadMode::watch);
  return seen.is_present() ? seen->label(key) : "none";
}

}  // namespace

TEST_CASE("a derived value is computed once for all readers, and again when its input changes") {
  testing::World world;
  world.control_plane().put(k_note.type, note(", labels: {colour: red}"));
  std::map<std::string, std::string> seen;
  for (const std::string task : {"first", "second"}) {
    world.driver.start(task, [&seen, task](View& view) {
      seen[task] = *view.derived<derive_label>("colour");
      return Plan();
    });
  }
  world.loop.run_for(2min);  // Long enough for the cache to drop unused entries.
  CHECK(seen == std::map<std::string, std::string>{{"first", "red"}, {"second", "red"}});
  times_derived = 0;
  world.control_plane().put(k_note.type, note(", labels: {colour: blue}"));
  world.loop.run_for(1s);
  CHECK(seen == std::map<std::string, std::string>{{"first", "blue"}, {"second", "blue"}});
  CHECK(times_derived == 1);
}

TEST_CASE("a task is not triggered by an object that it no longer reads") {
  testing::World world;
  world.control_plane().put(k_note.type, note());
  std::map<std::string, int> reconciles;
  bool has_stopped_reading = false;
  for (const std::string task : {"fickle", "faithful"}) {
    world.driver.start(task, [&, task](View& view) {
      ++reconciles[task];
      if (task == "faithful" || !has_stopped_reading) {
        static_cast<void>(view.get(k_control_plane, k_note, ReadMode::watch));
      }
      return Plan();
    });
  }
  world.loop.run_for(1s);
  has_stopped_reading = true;
  reconciles.clear();
  for (const std::string colour : {"red", "green", "blue"}) {
    world.control_plane().put(k_note.type, note(", labels: {colour: " + colour + "}"));
    world.loop.run_for(1s);
  }
  CHECK(reconciles == std::map<std::string, int>{{"fickle", 1}, {"faithful", 3}});
}
