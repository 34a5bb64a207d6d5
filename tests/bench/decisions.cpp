// Times the core's reconciles on a fleet in memory: `decisions CLUSTERS [by-label]`. Each cluster
// has 100 Works, and each template is placed on ten clusters.

#include <algorithm>
#include <chrono>
#include <fstream>
#include <map>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/controllers/manager/controllers.hpp"
#include "core/engine/driver/driver.hpp"
#include "core/engine/memory/virtual_loop.hpp"
#include "tests/simulation/objects.hpp"

namespace {

using namespace core;
using Clock = std::chrono::steady_clock;

constexpr int k_turns = 7;
constexpr int k_copies = 10;
constexpr int k_works_per_cluster = 100;

double resident_mib() {
  double size = 0;
  double pages = 0;
  std::ifstream("/proc/self/statm") >> size >> pages;
  return pages / 256;
}

class Bench final : public Progress {
 public:
  Bench(int clusters, bool by_label) {
    simulation::populate_server(server("hub"), "hub");
    for (int n = 0; n < clusters; ++n) {
      const std::string name = fmt::format("edge-{}", n);
      simulation::populate_server(server(name), name);
      server(name).paths = {{"/readyz", "ok"}, {"/version", "{}"}};
      simulation::attach(server("hub"), {.name = name});
      patch({kinds::k_cluster, "", name},
            {{"metadata", {{"labels", {{"group", std::to_string(n / k_copies)}}}}}});
    }
    for (int n = 0; n < clusters * k_works_per_cluster / k_copies; ++n) {
      add_application(n, n % (clusters / k_copies), by_label);
    }
  }

  /// Starts a new core with empty caches.
  void restart() {
    m_driver = std::make_unique<Driver>(
        m_loop,
        [this](const Connection& to) {
          return server(to.server.substr(to.server.rfind('/') + 1)).connect();
        },
        *this);
    m_driver->connect(k_control_plane, {.server = "hub"});
    const Settings settings;
    for (const auto& list : {cluster_controllers(settings), scheduling_controllers(settings),
                             work_controllers(settings)}) {
      for (Controller controller : list) {
        m_driver->start(counted(std::move(controller)));
      }
    }
  }

  void stop() { m_driver = nullptr; }

  void patch(const ObjectRef& ref, Json body) {
    static_cast<void>(server("hub").write({Verb::patch, ref, "", Object(std::move(body))}));
  }

  /// In each turn, calls `act` and runs the core for `lasts` of virtual time. Prints the median and
  /// the range of the real time that the turns took.
  void measure(const char* title, int turns, const std::function<void()>& act, Duration lasts) {
    std::vector<double> seconds;
    for (int turn = 0; turn < turns; ++turn) {
      m_reconciles = m_writes = 0;
      const auto started = Clock::now();
      act();
      m_loop.run_for(lasts);
      seconds.push_back(std::chrono::duration<double>(Clock::now() - started).count());
    }
    std::sort(seconds.begin(), seconds.end());
    fmt::print("{:<24}{:>8.3f} s ({:.3f}-{:.3f}){:>8} decisions{:>8} writes{:>6.0f} MiB\n", title,
               seconds[seconds.size() / 2], seconds.front(), seconds.back(), m_reconciles, m_writes,
               resident_mib());
    std::fflush(stdout);
  }

  void resync() { m_driver->resync(); }

  [[nodiscard]] std::size_t works() { return server("hub").list({kinds::k_work}).size(); }

  void step_done(const std::string& /*task*/, const Step& /*step*/) override { ++m_writes; }

 private:
  MemoryServer& server(const std::string& name) {
    return m_servers.try_emplace(name, m_loop).first->second;
  }

  void add_application(int n, int group, bool by_label) {
    simulation::App app{.name = fmt::format("app-{}", n), .kind = simulation::Kind::config_map};
    for (int copy = 0; copy < k_copies; ++copy) {
      app.clusters.push_back(fmt::format("edge-{}", group * k_copies + copy));
    }
    Json policy = simulation::policy_of(app).json();
    if (by_label) {
      policy["spec"]["placement"]["clusterAffinity"] = {
          {"labelSelector", {{"matchLabels", {{"group", std::to_string(group)}}}}}};
    }
    server("hub").put(kinds::k_policy, Object(std::move(policy)));
    server("hub").put(kinds::k_config_map, simulation::template_of(app, parts_of(app).back()));
  }

  /// Wraps the controller to count its reconciles, and those of any controller that it starts.
  Controller counted(Controller controller) {
    controller.reconcile = [this, reconcile = controller.reconcile](View& view,
                                                                    const ObjectRef& ref) {
      ++m_reconciles;
      Plan plan = reconcile(view, ref);
      for (Controller& more : plan.controllers) {
        more = counted(std::move(more));
      }
      return plan;
    };
    return controller;
  }

  VirtualLoop m_loop;
  std::map<std::string, MemoryServer> m_servers;
  std::unique_ptr<Driver> m_driver;
  long m_reconciles = 0;
  long m_writes = 0;
};

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): an exception is meant to end the benchmark.
int main(int argc, char** argv) {
  const int clusters = argc > 1 ? std::stoi(argv[1]) : 100;
  Bench bench(clusters, argc > 2);
  const auto restart = [&] { bench.restart(); };
  bench.measure("placing everything", 1, restart, 9s);
  fmt::print("{} clusters, {} Works\n", clusters, bench.works());
  bench.stop();
  bench.measure("a restart", 1, restart, 1s);
  const auto resync = [&] { bench.resync(); };
  bench.measure("a full pass", k_turns, resync, 100ms);
  int edits = 0;
  const auto edit = [&] {
    bench.patch({kinds::k_config_map, "default", "app-0"},
                {{"data", {{"key", std::to_string(++edits)}}}});
  };
  bench.measure("one template is edited", k_turns, edit, 100ms);
  const auto label = [&] {
    bench.patch({kinds::k_cluster, "", "edge-0"},
                {{"metadata", {{"labels", {{"new", std::to_string(++edits)}}}}}});
  };
  bench.measure("one cluster is labelled", k_turns, label, 100ms);
  return bench.works() == static_cast<std::size_t>(clusters) * k_works_per_cluster ? 0 : 1;
}
