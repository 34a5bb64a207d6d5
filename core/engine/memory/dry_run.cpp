#include "core/engine/memory/dry_run.hpp"

#include <map>
#include <set>
#include <tuple>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/engine/cache/query.hpp"
#include "core/engine/memory/memory_server.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

using kubeio::CancelHandle;
using kubeio::Reply;

constexpr const char* k_placeholder = "placeholder";

void fill_in_placeholders(const ResourceType& type, Json& body) {
  const auto placeholder = kubeio::encode_base64(k_placeholder);
  if (type == kinds::k_csr) {
    body["status"]["certificate"] = placeholder;
  } else if (type == kinds::k_crd) {
    body["status"]["conditions"] = Json::array({{{"type", "Established"}, {"status", "True"}}});
  } else if (text_at(body, "type") == "kubernetes.io/service-account-token") {
    // Each token is unique, as real tokens are.
    body["data"]["token"] =
        kubeio::encode_base64(k_placeholder + (" " + text_at(body, "metadata.name")));
  }
}

/// The overlay of one API server. All connections to that server share it.
struct Overlay {
  explicit Overlay(kubeio::Loop& loop) : server(loop) {
    server.honours_finalizers = false;
    server.on_create = fill_in_placeholders;
  }

  /// Copies a real object into the overlay, unless the overlay already has it or has deleted it. An
  /// object of which only the metadata was copied is replaced by the full object.
  void import_object(const ResourceType& type, const Object& object, bool metadata_only) {
    const auto key = resource_key(type) + " " + object_key(object.ns(), object.name());
    const bool is_new = imported.insert(key).second;
    const bool present = server.get(object.ref(type)).has_value();
    const bool completes_partial = !metadata_only && partial.erase(key) > 0;
    if (present ? completes_partial : is_new) {
      server.put(type, object);
      if (metadata_only) {
        partial.insert(key);
      }
    }
  }

  /// Removes the overlay's copy of an object that the real server no longer has, if the object was
  /// terminating when it was copied.
  void finish_deletion(const ResourceType& type, const Object& object) {
    const auto copy = server.get(object.ref(type));
    if (copy && copy->is_terminating() && copy->uid() == object.uid()) {
      std::ignore = server.write({.verb = Verb::remove, .ref = object.ref(type)});
    }
  }

  MemoryServer server;
  std::set<std::string> imported;
  std::set<std::string> partial;
};

class OverlayClient final : public kubeio::Api {
 public:
  OverlayClient(std::shared_ptr<Overlay> overlay, std::unique_ptr<kubeio::Api> real)
      : m_overlay(std::move(overlay)),
        m_memory(m_overlay->server.connect()),
        m_real(std::move(real)) {}

  CancelHandle get(const ObjectRef& ref, Reply<std::optional<Object>> reply) override {
    return m_real->get(ref, [this, ref, reply](const Result<std::optional<Object>>& found) {
      if (found && *found) {
        m_overlay->import_object(ref.type, **found, false);
      }
      const auto copied = m_overlay->server.get(ref);
      reply(found || copied ? copied : found);
    });
  }

  CancelHandle list(const Query& query, Reply<std::vector<Object>> reply) override {
    return m_real->list(query, [this, query, reply](const Result<std::vector<Object>>& found) {
      reply(found.map([&](const std::vector<Object>& objects) {
        for (const Object& object : objects) {
          m_overlay->import_object(query.type, object, query.metadata_only);
        }
        return m_overlay->server.list(query);
      }));
    });
  }

  /// Takes the first list from the real API server, and then watches the overlay. The real watch
  /// stays open only to see terminating objects go, since a command may be waiting for that.
  CancelHandle list_and_watch(const Query& query, kubeio::WatchHandler handler) override {
    struct Watches {
      CancelHandle real;
      CancelHandle overlay;
    };
    const auto watches = std::make_shared<Watches>();
    const auto on_list = [this, query, handler,
                          held = watches.get()](const std::vector<Object>& objects) {
      std::set<std::string> terminating;
      for (const Object& object : objects) {
        m_overlay->import_object(query.type, object, query.metadata_only);
        if (object.is_terminating()) {
          terminating.insert(object.uid());
        }
      }
      for (const Object& copy : m_overlay->server.list(query)) {
        if (!terminating.contains(copy.uid())) {
          m_overlay->finish_deletion(query.type, copy);
        }
      }
      held->overlay = m_memory->list_and_watch(query, handler);
      if (terminating.empty()) {
        held->real.reset();
      }
    };
    const auto on_change = [this, type = query.type](const Object& object, bool deleted) {
      if (deleted) {
        m_overlay->finish_deletion(type, object);
      }
    };
    watches->real = m_real->list_and_watch(query, {on_list, on_change, handler.on_error});
    return watches;
  }

  CancelHandle write(const kubeio::Write& write, Reply<std::optional<Object>> reply) override {
    if (!write.server_dry_run) {
      return m_memory->write(write, reply);
    }
    // A server-side dry run goes to the real API server, which alone knows the default values. That
    // server does not know the overlay's changes, so the overlay answers if the request fails.
    return m_real->write(write, [this, write, reply](const Result<std::optional<Object>>& real) {
      reply(real ? real : m_overlay->server.write(write));
    });
  }

  CancelHandle fetch(const std::string& path, Reply<std::string> reply) override {
    return m_real->fetch(path, reply);
  }

  CancelHandle discover(Reply<kubeio::Discovery> reply) override { return m_real->discover(reply); }

  CancelHandle review(const kubeio::Access& access, Reply<bool> reply) override {
    return m_real->review(access, reply);
  }

  [[nodiscard]] Time server_time() const override { return m_real->server_time(); }

 private:
  std::shared_ptr<Overlay> m_overlay;
  std::unique_ptr<kubeio::Api> m_memory;
  std::unique_ptr<kubeio::Api> m_real;
};

std::shared_ptr<Overlay> empty_control_plane(kubeio::Loop& loop) {
  auto overlay = std::make_shared<Overlay>(loop);
  for (const char* name : {"kube-system", k_system_namespace, k_cluster_namespace}) {
    overlay->server.put(kinds::k_namespace, Object(Json{{"metadata", {{"name", name}}}}));
  }
  return overlay;
}

}  // namespace

kubeio::Connector dry_run_connector(kubeio::Loop& loop, kubeio::Connector real) {
  auto overlays = std::make_shared<std::map<std::string, std::shared_ptr<Overlay>>>();
  return [&loop, real = std::move(real), overlays, placeholder_overlay = empty_control_plane(loop)](
             const Connection& connection) -> std::unique_ptr<kubeio::Api> {
    if (connection.client_certificate == k_placeholder ||
        connection.token.reveal().starts_with(k_placeholder)) {
      return std::make_unique<OverlayClient>(placeholder_overlay,
                                             placeholder_overlay->server.connect());
    }
    auto& overlay = (*overlays)[connection.server];
    if (!overlay) {
      overlay = std::make_shared<Overlay>(loop);
      overlay->server.on_create = [placeholder_overlay](const ResourceType& type, Json& body) {
        fill_in_placeholders(type, body);
        // A client that uses the placeholder certificate must be able to read its CSR.
        if (type == kinds::k_csr) {
          placeholder_overlay->server.put(type, Object(body));
        }
      };
    }
    return std::make_unique<OverlayClient>(overlay, real(connection));
  };
}

}  // namespace core
