#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "tests/faults/api_server.hpp"
#include "tests/faults/process.hpp"

namespace faults {

enum class Fault {
  none,
  kill_before,  ///< SIGKILL, before the server has the request.
  kill_after,   ///< SIGKILL, once the server has carried out the write.
  interrupt,    ///< Ctrl-C.
  drop_before,  ///< The connection is lost, and the server never has the request.
  drop_after,   ///< The server carries out the write, and the reply is lost.
  stall,        ///< Nothing comes until the client's time limit.
  outage,       ///< The command never reaches this server again.
  cut,          ///< A watch breaks just after its list, and misses what happens for a second.
  conflict,     ///< Someone else writes the object first.
  status_401,
  status_403,
  status_409,
  status_410,
  status_429,
  status_500,
};

[[nodiscard]] const char* name_of(Fault fault);

struct Request {
  enum class Type { read, watch, creation, change };

  Type type = Type::read;
  std::string text;  ///< "member1: get Secret default/web".
  kubeio::Access access;

  /// Every fault that can strike it. A read changes nothing, so it has no "after".
  [[nodiscard]] std::vector<Fault> faults() const;
};

/// Sees each request of a command as it arrives, and says what strikes it.
using Saboteur = std::function<Fault(const Request&)>;

/// One process's way to the servers.
struct Link {
  Process& process;
  Saboteur saboteur;
  std::set<const ApiServer*> lost;
};

/// A client that reports each fault at once, where the HTTP client would first try again.
[[nodiscard]] std::unique_ptr<kubeio::Api> connect(Link& link, ApiServer& server,
                                                   const Connection& connection);

[[nodiscard]] const char* verb_of(const kubeio::Write& write);

}  // namespace faults
