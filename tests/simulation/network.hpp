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

// The simulated network between musterctl's processes and the API servers.
namespace simulation {

/// The most that a watch can lag behind its server without having reported an error.
inline constexpr Duration k_staleness = 12s;

/// Carries requests, replies and watch events, and delays or loses them as the noise and the
/// current faults dictate.
class Network {
 public:
  using Written = core::Result<std::optional<core::Object>>;

  /// The connection from one process to one server.
  struct Route {
    std::string client;
    std::string server;
    std::string kind;  ///< The kind of object that a fault is limited to. Empty for all kinds.
  };

  struct Callbacks {
    std::function<core::MemoryServer&(const std::string& server)> server;
    /// Carries out a write. Returns nothing if the writer has died, before or after the write.
    std::function<std::optional<Written>(const Route&, const kubeio::Write&)> write;
  };

  Network(kubeio::Loop& loop, Random& random, Callbacks callbacks)
      : m_loop(loop), m_random(random), m_callbacks(std::move(callbacks)) {}

  /// Returns the connector of the process `client`. `Connection::server` must be a server's name.
  [[nodiscard]] kubeio::Connector connector(const std::string& client);

  /// Starts or ends a fault on a route. A route without a client means every route to its server. A
  /// fault that was started twice has to be ended twice.
  void set(Action fault, const Route& route, bool on);

  Noise noise;

 private:
  class Client;
  class Watch;

  [[nodiscard]] bool has(Action fault, const Route& route, const std::string& kind = "") const;
  [[nodiscard]] bool is_partitioned(const Route& route) const {
    return has(Action::partition, route);
  }

  kubeio::Loop& m_loop;
  Random& m_random;
  Callbacks m_callbacks;
  std::multimap<Action, Route> m_faults;
  std::vector<std::weak_ptr<Watch>> m_watches;
};

}  // namespace simulation
