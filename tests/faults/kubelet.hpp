#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>

#include "tests/faults/controllers.hpp"
#include "tests/faults/program.hpp"

// The fake kubelet of a member in the fault matrix.
namespace faults {

/// Runs the real agent for a member's Deployment `karmada-system/karmada-agent`, with the token of
/// that Deployment's ServiceAccount and the kubeconfig in its Secret. Reports every other
/// Deployment as available, unless it has the annotation `unready`. An agent with "fake" in its
/// image's name never starts, and one with "crash" exits 8 s after each start.
class Kubelet {
 public:
  Kubelet(const Host& host, ApiServer& member, Controllers& controllers);

 private:
  void sync();
  void start(const Object& deployment);

  const Host& m_host;
  ApiServer& m_member;
  std::list<MemoryFile> m_files;
  std::list<Program> m_containers;  ///< Every run of the agent. The last is the current one.
  Json m_template;  ///< The Pod template of the agent that should be running, or null.
  Time m_started;
  CancelHandle m_timer;
};

/// A kubeconfig with one context, named after the server.
[[nodiscard]] std::string kubeconfig_for(const ApiServer& server, const Connection& connection);

}  // namespace faults
