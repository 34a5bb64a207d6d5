#include "core/engine/memory/dry_run.hpp"

#include <map>
#include <set>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/engine/cache/query.hpp"
#include "core/engine/memory/memory_server.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

using kubeio::Pending;
using kubeio::Reply;

constexpr const char* k_placeholder = "placeholder";

void fill_in(const ResourceType& type, Json& body) {
  const auto placeholder = kubeio::encode_base64(k_placeholder);
  if (type == kinds::k_csr) {
    body["status"]["certificate"] = placeholder;
  } else if (type == kinds::k_crd) {
    body["status"]["conditions"] = Json::array({{{"type", "Established"}, {"status", "True"}}});
  } else if (kubeio::text_at(body, "type") == "kubernetes.io/service-account-token") {
    // Each token is unique, as real tokens are.
    body["data"]["token"] =
        kubeio::encode_base64(k_placeholder + (" " + kubeio::text_at(body, "metadata.name")));
  }
}

/// The overlay of one API server. All connections to that server share it.
struct Copy {
  explicit Copy(kubeio::Loop& loop) : server(loop) {
    server.honours_finalizers = false;
    server.on_create = fill_in;
  }

  /// Copies a real object into the overlay, unless the overlay already has it or has deleted it. An
  /// object of which only the metadata was copied is replaced by the full object.
  void take(const ResourceType& type, const Object& object, bool metadata_only) {
    const auto key = resource_key(type) + " " + object_key(object.ns(), object.name());
    const bool is_new = taken.insert(key).second;
    const bool present = server.get(object.ref(type)).has_value();
    if ((is_new && !present) || (!metadata_only && partial.erase(key) > 0 && present)) {
      server.put(type, object);
      if (metadata_only) {
        partial.insert(key);
      }
    }
  }

  MemoryServer server;
  std::set<std::string> taken;
  std::set<std::string> partial;
};

class CopyClient final : public kubeio::Api {
 public:
  CopyClient(std::shared_ptr<Copy> copy, std::unique_ptr<kubeio::Api> real)
      : m_copy(std::move(copy)), m_memory(m_copy->server.connect()), m_real(std::move(real)) {}

  Pending get(const ObjectRef& ref, Reply<std::optional<Object>> reply) override {
    return m_real->get(ref, [this, ref, reply](const Result<std::optional<Object>>& found) {
      if (found && *found) {
        m_copy->take(ref.type, **found, false);
      }
      const auto copied = m_copy->server.get(ref);
      reply(found || copied ? copied : found);
    });
  }

  Pending list(const Query& query, Reply<std::vector<Object>> reply) override {
    return m_real->list(query, [this, query, reply](const Result<std::vector<Object>>& found) {
      reply(found.map([&](const std::vector<Object>& objects) {
        for (const Object& object : objects) {
          m_copy->take(query.type, object, query.metadata_only);
        }
        return m_copy->server.list(query);
      }));
    });
  }

  /// Takes the first list from the real API server, and then watches only the overlay.
  Pending follow(const Query& query, kubeio::Follower follower) override {
    auto current = std::make_shared<Pending>();
    const auto take_over = [this, query, follower,
                            held = current.get()](const std::vector<Object>& objects) {
      for (const Object& object : objects) {
        m_copy->take(query.type, object, query.metadata_only);
      }
      *held = m_memory->follow(query, follower);
    };
    *current = m_real->follow(query, {.on_list = take_over,
                                      .on_change = [](const Object&, bool) {},
                                      .on_error = follower.on_error});
    return current;
  }

  Pending write(const kubeio::Write& write, Reply<std::optional<Object>> reply) override {
    if (!write.rehearsal) {
      return m_memory->write(write, reply);
    }
    // A server-side dry run goes to the real API server, which alone knows the default values. That
    // server does not know the overlay's changes, so the overlay answers if the request fails.
    return m_real->write(write, [this, write, reply](const Result<std::optional<Object>>& real) {
      reply(real ? real : m_copy->server.write(write));
    });
  }

  Pending fetch(const std::string& path, Reply<std::string> reply) override {
    return m_real->fetch(path, reply);
  }

  Pending discover(Reply<kubeio::Discovery> reply) override { return m_real->discover(reply); }

  Pending review(const kubeio::Access& access, Reply<bool> reply) override {
    return m_real->review(access, reply);
  }

  [[nodiscard]] Time server_time() const override { return m_real->server_time(); }

 private:
  std::shared_ptr<Copy> m_copy;
  std::unique_ptr<kubeio::Api> m_memory;
  std::unique_ptr<kubeio::Api> m_real;
};

std::shared_ptr<Copy> empty_control_plane(kubeio::Loop& loop) {
  auto copy = std::make_shared<Copy>(loop);
  for (const char* name : {"kube-system", k_system_namespace, k_cluster_namespace}) {
    copy->server.put(kinds::k_namespace, Object(Json{{"metadata", {{"name", name}}}}));
  }
  return copy;
}

}  // namespace

kubeio::Connector dry_run_connector(kubeio::Loop& loop, kubeio::Connector real) {
  auto copies = std::make_shared<std::map<std::string, std::shared_ptr<Copy>>>();
  return [&loop, real = std::move(real), copies, unseen = empty_control_plane(loop)](
             const Connection& connection) -> std::unique_ptr<kubeio::Api> {
    if (connection.client_certificate == k_placeholder ||
        connection.token.reveal().starts_with(k_placeholder)) {
      return std::make_unique<CopyClient>(unseen, unseen->server.connect());
    }
    auto& copy = (*copies)[connection.server];
    if (!copy) {
      copy = std::make_shared<Copy>(loop);
      copy->server.on_create = [unseen](const ResourceType& type, Json& body) {
        fill_in(type, body);
        // A client that uses the placeholder certificate must be able to read its CSR.
        if (type == kinds::k_csr) {
          unseen->server.put(type, Object(body));
        }
      };
    }
    return std::make_unique<CopyClient>(copy, real(connection));
  };
}

}  // namespace core
