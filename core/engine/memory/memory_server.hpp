#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/engine/memory/memory_store.hpp"
#include "kubeio/meta/api.hpp"
#include "kubeio/os/loop.hpp"

// An API server in memory for dry runs, `simulate` and tests, like client-go's fake clientset.
namespace core {

/// Serves a `MemoryStore` through the `kubeio::Api` interface, including watches.
class MemoryServer : public MemoryStore {
 public:
  explicit MemoryServer(kubeio::Loop& loop);

  /// Returns a client, which must not outlive the server.
  [[nodiscard]] std::unique_ptr<kubeio::Api> connect();

  kubeio::Discovery discovery;
  /// The response bodies of `fetch`, by path. Any other path gives 404.
  std::map<std::string, std::string> paths;
  /// Decides access reviews. If it is not set, everything is allowed.
  std::function<bool(const kubeio::Access&)> allows;

  /// While an outage is set, every request and watch of every client fails with that error.
  void set_outage(std::optional<Error> outage);

 private:
  class Client;
  class Watch;

  void for_each_watch(const std::function<void(Watch&)>& action);
  void on_change(const ResourceType& type, const Object* before, const Object* after) override;
  void on_restore(std::uint64_t version) override;

  kubeio::Loop& m_loop;
  std::optional<Error> m_outage;
  std::vector<std::weak_ptr<Watch>> m_watches;
};

}  // namespace core
