#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "tests/faults/api_server.hpp"
#include "tests/faults/process.hpp"

// The faults that the matrix injects, and the client of an `ApiServer` that injects them.
namespace faults {

enum class Fault {
  none,
  kill_before,  ///< SIGKILL, before the server has the request.
  kill_after,   ///< SIGKILL, once the server has carried out the write.
  interrupt,    ///< Ctrl-C.
  drop_before,  ///< The connection is lost, and the server never has the request.
  drop_after,   ///< The server carries out the write, and the reply is lost.
  stall,        ///< No reply comes before the client's timeout.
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

  /// Every fault that applies to the request. A read changes nothing, so `kill_after` and
  /// `drop_after` do not apply to it.
  [[nodiscard]] std::vector<Fault> faults() const;
};

/// Called with each request of a command as the request arrives. Returns the fault to inject.
using FaultInjector = std::function<Fault(const Request&)>;

/// The state that all the clients of one process share.
struct ClientState {
  Process& process;
  FaultInjector injector;
  /// The servers that `Fault::outage` has made unreachable.
  std::set<const ApiServer*> unreachable_servers;
};

/// Returns a client of the server. It reports each fault at once, whereas the HTTP client would
/// retry first.
[[nodiscard]] std::unique_ptr<kubeio::Api> connect(ClientState& state, ApiServer& server,
                                                   const Connection& connection);

[[nodiscard]] const char* verb_of(const kubeio::Write& write);

}  // namespace faults
