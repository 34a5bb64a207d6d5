#include "kubeio/rest/remote_api.hpp"

#include <utility>

#include "kubeio/http/client_cache.hpp"
#include "kubeio/rest/discovery.hpp"
#include "kubeio/rest/list_watch.hpp"
#include "kubeio/rest/reads.hpp"
#include "kubeio/rest/replies.hpp"
#include "kubeio/rest/requests.hpp"

namespace kubeio {
namespace {

class RemoteApi final : public Api {
 public:
  explicit RemoteApi(std::shared_ptr<remote::Client> client)
      : m_owner(std::move(client)), m_client(*m_owner) {}

  CancelHandle get(const ObjectRef& ref, Reply<std::optional<Object>> reply) override {
    return remote::get_object(m_client, ref, std::move(reply));
  }

  CancelHandle list(const Query& query, Reply<std::vector<Object>> reply) override {
    if (query.as_table && query.label_selector.empty() && remote::names_one_object(query)) {
      return remote::get_row(
          m_client, query, [reply = std::move(reply)](const Result<std::optional<Object>>& found) {
            reply(found.map([](const std::optional<Object>& row) {
              return row ? std::vector<Object>{*row} : std::vector<Object>();
            }));
          });
    }
    return remote::list_objects(
        m_client, query, [reply = std::move(reply)](Result<remote::Page> all) {
          reply(std::move(all).map([](remote::Page page) { return std::move(page.items); }));
        });
  }

  CancelHandle list_and_watch(const Query& query, WatchHandler handler) override {
    return remote::list_and_watch_objects(m_client, query, std::move(handler));
  }

  CancelHandle write(const Write& write, Reply<std::optional<Object>> reply) override {
    return m_client.send(
        remote::write_request(write), [this, verb = write.verb, ref = write.ref,
                                       reply = std::move(reply)](const Result<std::string>& body) {
          auto written = body ? remote::decode_written(*body, verb, ref.type, m_client.server(),
                                                       m_client.keeps_field_sets(ref.type))
                              : fail(body.error());
          if (!written) {
            written.error() = remote::with_object_name(ref, written.error());
          }
          reply(std::move(written));
        });
  }

  CancelHandle fetch(const std::string& path, Reply<std::string> reply) override {
    return m_client.send(remote::fetch_request(path), std::move(reply));
  }

  CancelHandle discover(Reply<Discovery> reply) override {
    return remote::discover_resources(m_client, m_roots, std::move(reply));
  }

  CancelHandle review(const Access& access, Reply<bool> reply) override {
    return m_client.send(remote::review_request(access), [this, reply = std::move(reply)](
                                                             const Result<std::string>& body) {
      reply(body ? remote::decode_review(*body, m_client.server()) : fail(body.error()));
    });
  }

  [[nodiscard]] Time server_time() const override { return m_client.server_time(); }

 private:
  std::shared_ptr<remote::Client> m_owner;
  remote::Client& m_client;
  remote::CachedDiscoveryRoots m_roots;
};

}  // namespace

Connector remote_connector(EventLoop& loop, RemoteOptions options) {
  const auto clients = std::make_shared<remote::ClientCache>(loop, std::move(options));
  return [clients](const Connection& connection) {
    return std::make_unique<RemoteApi>(clients->open(connection));
  };
}

}  // namespace kubeio
