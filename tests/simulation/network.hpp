#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/engine/memory/memory_server.hpp"
#include "tests/simulation/random.hpp"
#include "tests/simulation/script.hpp"

namespace simulation {

/// No watch that claims to be current is further behind than this.
inline constexpr Duration k_staleness = 12s;

/// What lies between the processes and the servers, and all that can go wrong there.
class Network {
 public:
  using Written = core::Result<std::optional<core::Object>>;

  /// One process's way to one server.
  struct Route {
    std::string client;
    std::string server;
    std::string kind;  ///< Of the objects that a fault is for, if it is not for all.
  };

  struct Ends {
    std::function<core::MemoryServer&(const std::string& server)> server;
    /// Carries out a write. Gives nothing if the writer has died, before it or after.
    std::function<std::optional<Written>(const Route&, const kubeio::Write&)> write;
  };

  Network(kubeio::Loop& loop, Random& random, Ends ends)
      : m_loop(loop), m_random(random), m_ends(std::move(ends)) {}

  /// A connection's `server` is the server's name.
  [[nodiscard]] kubeio::Connector connector(const std::string& client);

  /// Begins or ends a fault on a route; with no client, on every route to the server. Faults nest.
  void set(Action fault, const Route& route, bool on);

  Noise noise;

 private:
  class Client;
  class Watch;

  [[nodiscard]] bool has(Action fault, const Route& route, const std::string& kind = "") const;
  [[nodiscard]] bool is_cut(const Route& route) const { return has(Action::partition, route); }

  kubeio::Loop& m_loop;
  Random& m_random;
  Ends m_ends;
  std::multimap<Action, Route> m_faults;
  std::vector<std::weak_ptr<Watch>> m_watches;
};

}  // namespace simulation
