#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/engine/driver/driver.hpp"
#include "core/engine/memory/memory_server.hpp"
#include "core/engine/memory/virtual_loop.hpp"

namespace testing {

/// A control plane and members in memory, under a virtual clock, with a driver connected to the
/// control plane. A server comes into being when it is first named, and has the namespaces
/// `kube-system` (whose UID is `NAME-id`) and `default`.
struct World : core::Progress {
  World();

  /// The server that `https://NAME` reaches. The control plane is "hub".
  core::MemoryServer& server(const std::string& name);
  core::MemoryServer& control_plane() { return server("hub"); }
  kubeio::Connector connector();

  void step_done(const std::string& task, const core::Step& step) override;

  core::VirtualLoop loop;
  std::map<std::string, std::unique_ptr<core::MemoryServer>> servers;
  std::vector<core::Step> steps;  ///< Every write that the driver has made.
  core::Driver driver;
};

/// An object from YAML or JSON text.
core::Object object(const std::string& yaml);

}  // namespace testing
