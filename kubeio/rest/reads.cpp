#include "kubeio/rest/reads.hpp"

#include <utility>

#include "kubeio/http/status.hpp"
#include "kubeio/rest/requests.hpp"

namespace kubeio::remote {
namespace {

constexpr int k_max_restarts = 3;
constexpr int k_max_pages = 10'000;
/// The page size after a reply was too large. This many objects always fit in one reply, even at
/// the largest size that a server stores.
constexpr int k_small_page_size = 20;

class Pager {
 public:
  Pager(Client& client, Query query, Reply<Page> reply)
      : m_client(client), m_query(std::move(query)), m_reply(std::move(reply)) {
    ask();
  }
  Pager(const Pager&) = delete;
  Pager& operator=(const Pager&) = delete;

 private:
  void ask() {
    m_request = m_client.send(
        list_request(m_query, m_all.next, m_page_size), [this](const Result<std::string>& body) {
          if (body && m_query.as_table) {
            add(decode_table(*body, m_query.type, m_client.server()));
          } else if (body) {
            add(decode_page(*body, m_query.type, m_client.server(),
                            m_client.keeps_field_sets(m_query.type)));
          } else if (body.error().status == 410 && m_restarts++ < k_max_restarts) {
            // The `continue` token has expired. Start again, because pages from different snapshots
            // cannot be combined.
            m_all = {};
            ask();
          } else if (body.error().reason == k_reply_too_large && m_page_size == k_page_size) {
            m_page_size = k_small_page_size;
            ask();
          } else {
            add(fail(body.error()));
          }
        });
  }

  void add(Result<Page> page) {
    if (++m_pages > k_max_pages || (page && !page->next.empty() && page->next == m_all.next)) {
      page = fail(unexpected_reply("a list that ends", m_client.server()));
    }
    if (!page) {
      std::exchange(m_reply, {})(fail(with_object_name(m_query, page.error())));
      return;
    }
    m_all.items.insert(m_all.items.end(), page->items.begin(), page->items.end());
    m_all.version = page->version;
    m_all.next = page->next;
    m_all.columns = page->columns;
    if (m_all.next.empty()) {
      std::exchange(m_reply, {})(std::move(m_all));
    } else {
      ask();
    }
  }

  Client& m_client;
  Query m_query;
  Reply<Page> m_reply;
  Page m_all;
  int m_page_size = k_page_size;
  int m_pages = 0;
  int m_restarts = 0;
  CancelHandle m_request;
};

Result<std::optional<Object>> present_or_absent(const ObjectRef& ref,
                                                const Result<Object>& object) {
  if (object) {
    return *object;
  }
  if (object.error().status == 404 && object.error().reason == "NotFound") {
    return std::nullopt;
  }
  return fail(with_object_name(ref, object.error()));
}

}  // namespace

CancelHandle get_object(Client& client, const ObjectRef& ref, Reply<std::optional<Object>> reply) {
  return client.send(get_request(ref),
                     [&client, ref, reply = std::move(reply)](const Result<std::string>& body) {
                       const auto object = body ? decode_object(*body, ref.type, client.server(),
                                                                client.keeps_field_sets(ref.type))
                                                : Result<Object>(fail(body.error()));
                       reply(present_or_absent(ref, object));
                     });
}

CancelHandle get_row(Client& client, const Query& query, Reply<std::optional<Object>> reply) {
  return client.send(row_request(query), [&client, query, reply = std::move(reply)](
                                             const Result<std::string>& body) {
    auto table = body ? decode_table(*body, query.type, client.server()) : fail(body.error());
    if (table && table->items.empty()) {
      table = fail(unexpected_reply("a Table with a row", client.server()));
    }
    reply(present_or_absent({query.type, query.ns, query.name},
                            table.map([](const Page& page) { return page.items.front(); })));
  });
}

bool names_one_object(const Query& query) {
  return !query.name.empty() && query.field_selector.empty() &&
         (!query.type.namespaced || !query.ns.empty());
}

CancelHandle list_objects(Client& client, const Query& query, Reply<Page> reply) {
  return std::make_shared<Pager>(client, query, std::move(reply));
}

Error with_object_name(const ObjectRef& ref, Error error) {
  if (error.object.empty()) {
    error.object = ref.name.empty() ? ref.type.kind : describe(ref);
  }
  return error;
}

Error with_object_name(const Query& query, Error error) {
  if (error.object.empty() && query.name.empty()) {
    error.object = query.type.plural + (query.ns.empty() ? "" : " in " + query.ns);
  }
  return with_object_name(ObjectRef{query.type, query.ns, query.name}, std::move(error));
}

}  // namespace kubeio::remote
