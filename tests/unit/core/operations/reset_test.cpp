#include "core/operations/reset/reset.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/membership/agent_objects.hpp"
#include "core/membership/credentials.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"
#include "tests/unit/core/world.hpp"

using namespace core;

namespace {

/// A member that has the objects that `karmadactl join` or `karmadactl register` would create.
struct ResetWorld : testing::World {
  ResetWorld() { driver.connect(endpoint, {.server = "https://m"}); }

  void make(const std::vector<DesiredObject>& desired_objects) {
    for (const DesiredObject& desired : desired_objects) {
      Json body = desired.body.json();
      body["metadata"]["managedFields"].push_back({{"manager", "karmadactl"}});
      if (!server("m").get(desired.ref())) {
        server("m").put(desired.type, Object(std::move(body)));
      }
    }
  }

  void join(const std::string& name) {
    make(desired_account_objects({.name = name, .member = endpoint}));
  }

  void register_with(const std::string& name, const std::string& server_url,
                     const std::string& ns) {
    join(name);
    const AgentSpec agent{.ns = ns};
    const kubeio::KubeContext context{agent_context(name), "karmada", "", {.server = server_url}};
    make(desired_agent_objects(endpoint, agent));
    make({agent_secret(endpoint, agent, kubeio::write_kubeconfig(context, name)),
          agent_deployment({.name = name, .member = endpoint}, agent)});
  }

  /// Runs a reset. The reset stops after `writes` writes, as if it had been killed.
  Outcome reset(const std::string& name, const std::string& control_plane = "",
                std::size_t writes = SIZE_MAX) {
    std::optional<ResetState> found;
    const auto preflight = [&](View& view) {
      return reset_preflight(view, {name, endpoint, control_plane}, found);
    };
    Outcome outcome =
        driver.run(Job{name, {{.reconcile = preflight, .limit = 1min, .reread = true}}});
    if (!found) {
      return outcome;
    }
    steps.clear();
    Job job = reset_job(*found, 1min);
    job.phases.front().reconcile = [&, begin = job.phases.front().reconcile](View& view) {
      Plan plan = begin(view);
      for (Phase& phase : plan.next_phases) {
        phase.reconcile = [&, reconcile = phase.reconcile](View& later) {
          Plan next = reconcile(later);
          next.steps.resize(std::min(next.steps.size(), writes - steps.size()));
          return next;
        };
      }
      return plan;
    };
    return driver.run(job);
  }

  std::vector<std::string> left() {
    std::vector<std::string> names;
    for (const auto& resource : server("m").discovery.resources) {
      for (const Object& one : server("m").list({resource.type})) {
        if (one.name() != "default" && one.name() != "kube-system") {
          names.push_back(describe(one.ref(resource.type)));
        }
      }
    }
    return names;
  }

  Endpoint endpoint{"m"};
};

}  // namespace

TEST_CASE("a reset that is killed after any write is finished by the next reset") {
  bool was_killed = true;
  for (std::size_t writes = 1; was_killed; ++writes) {
    CAPTURE(writes);
    ResetWorld world;
    world.register_with("m", "https://a.invalid:5443", "edge");
    static_cast<void>(world.reset("m", "", writes));
    const Outcome rerun = world.reset("m");
    was_killed = !rerun.steps.empty();
    CHECK(rerun.errors.empty());
    CHECK(kubeio::join(world.left(), ", ") == "");
  }
}

TEST_CASE("a reset leaves the objects that an attachment of another name also uses") {
  ResetWorld world;
  world.join("other");
  const auto others = world.left();
  world.join("m");
  CHECK(world.reset("m").errors.empty());
  CHECK(world.left() == others);
}

TEST_CASE("a reset tells two karmadactl agents of one name apart by their control planes") {
  ResetWorld world;
  world.register_with("m", "https://a.invalid:5443", "first");
  const auto of_first = world.left();
  world.register_with("m", "https://b.invalid:5443", "second");
  const Outcome refusal = world.reset("m");
  REQUIRE(refusal.errors.size() == 2);
  CHECK(refusal.errors.back().object == "control plane b.invalid:5443");
  CHECK(world.steps.empty());

  CHECK(world.reset("m", "b.invalid:5443").errors.empty());
  CHECK(world.left() == of_first);
  CHECK(world.reset("m").errors.empty());
  CHECK(world.left().empty());
}
