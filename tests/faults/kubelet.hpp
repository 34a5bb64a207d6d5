#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>

#include "tests/faults/controllers.hpp"
#include "tests/faults/program.hpp"

namespace faults {

/// Runs the real agent for a member's Deployment `karmada-system/karmada-agent`, with its
/// ServiceAccount's token and its Secret, and reports the member's other workloads as running.
class Kubelet {
 public:
  Kubelet(const Host& host, ApiServer& member, Controllers& controllers);

 private:
  void sync();
  void start(const Object& deployment);

  const Host& m_host;
  ApiServer& m_member;
  std::list<MemoryFile> m_files;
  std::list<Program> m_containers;  ///< The last is the current one.
  Json m_template;                  ///< That of the Pod which is meant to run. Null if none is.
  CancelHandle m_timer;
};

/// A kubeconfig with one context, named after the server.
[[nodiscard]] std::string kubeconfig_for(const ApiServer& server, const Connection& connection);

}  // namespace faults
