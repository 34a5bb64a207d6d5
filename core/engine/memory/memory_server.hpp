#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/engine/memory/memory_store.hpp"
#include "kubeio/meta/api.hpp"
#include "kubeio/os/loop.hpp"

namespace core {

/// A store in memory, served as an API server would serve it, with watches.
class MemoryServer : public MemoryStore {
 public:
  explicit MemoryServer(kubeio::Loop& loop);

  /// A client, which must not outlive the server.
  [[nodiscard]] std::unique_ptr<kubeio::Api> connect();

  kubeio::Discovery discovery;
  std::map<std::string, std::string> paths;  ///< What `fetch` answers. Others are 404.
  /// What a review of permissions answers. Unset, it answers yes.
  std::function<bool(const kubeio::Access&)> allows;

  /// While it is set, every request and watch of every client fails with this.
  void set_outage(std::optional<Error> outage);

 private:
  class Client;
  class Watch;

  void on_change(const ResourceType& type, const Object* before, const Object* after) override;
  void on_restore(std::uint64_t version) override;

  kubeio::Loop& m_loop;
  std::optional<Error> m_outage;
  std::vector<std::weak_ptr<Watch>> m_watches;
};

}  // namespace core
