#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/engine/driver/driver.hpp"
#include "core/engine/memory/memory_server.hpp"
#include "core/engine/memory/virtual_loop.hpp"

// The base fixture for the tests of `core`: API servers in memory, a virtual clock and a `Driver`.
namespace testing {

/// A control plane and its members, with a driver that is connected to the control plane. Each
/// server is created on first use, with the namespaces `default` and `kube-system`. The UID of
/// `kube-system`, which is the cluster ID, is `NAME-id`.
struct World : core::Progress {
  World();

  /// The server that `https://NAME` reaches. The control plane's server has the name "hub".
  core::MemoryServer& server(const std::string& name);
  core::MemoryServer& control_plane() { return server("hub"); }
  kubeio::Connector connector();

  void step_done(const std::string& task, const core::Step& step) override;

  core::VirtualLoop loop;
  std::map<std::string, std::unique_ptr<core::MemoryServer>> servers;
  std::vector<core::Step> steps;  ///< Every write that the driver has made.
  core::Driver driver;
};

/// Parses an object from YAML or JSON text, and throws if the text is invalid.
core::Object object(const std::string& yaml);

}  // namespace testing
