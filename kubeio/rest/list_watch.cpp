#include "kubeio/rest/list_watch.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "kubeio/http/status.hpp"
#include "kubeio/meta/selector.hpp"
#include "kubeio/rest/reads.hpp"
#include "kubeio/rest/requests.hpp"

namespace kubeio::remote {
namespace {

using namespace std::chrono_literals;

constexpr Duration k_first_backoff = 100ms;
constexpr Duration k_max_backoff = 2s;
constexpr Duration k_poll_interval = 500ms;
/// How long to poll before checking again whether watching is allowed.
constexpr Duration k_watch_retry_interval = 30s;
/// A watch that ends sooner than this without delivering anything is restarted with backoff.
constexpr Duration k_healthy_watch = 1s;
constexpr std::size_t k_max_line = std::size_t{32} << 20U;

bool same_versions(const std::vector<Object>& left, const std::vector<Object>& right) {
  return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                    [](const Object& one, const Object& other) {
                      return one.uid() == other.uid() &&
                             one.meta().resource_version == other.meta().resource_version;
                    });
}

/// If a `get` of one object can replace the query, returns the label selector that the client must
/// then apply itself. Otherwise returns nullopt.
std::optional<Selector> selector_for_get(const Query& query) {
  if (!names_one_object(query)) {
    return std::nullopt;
  }
  const auto selector = parse_selector(query.label_selector);
  return selector ? std::optional(*selector) : std::nullopt;
}

/// Runs one list and watch. Exactly one step is always in progress: a read, a watch or a delay.
/// After a read or an error, the next step is started before the handler is called, because the
/// handler may destroy this object.
class Reflector {
 public:
  Reflector(Client& client, Query query, WatchHandler handler)
      : m_client(client),
        m_query(std::move(query)),
        m_get_selector(selector_for_get(m_query)),
        m_handler(std::make_shared<const WatchHandler>(std::move(handler))) {
    read();
  }
  Reflector(const Reflector&) = delete;
  Reflector& operator=(const Reflector&) = delete;

 private:
  [[nodiscard]] Time now() const { return m_client.loop().now(); }

  void read() {
    if (now() >= m_poll_until) {
      m_by_get = false;
    }
    if (!m_by_get || !m_get_selector) {
      m_step =
          list_objects(m_client, m_query, [this](Result<Page> all) { on_read(std::move(all)); });
      return;
    }
    const auto reply = [this, selector = *m_get_selector](const auto& found) {
      Page page;
      if (found && *found && selector.matches((*found)->meta().labels)) {
        page.items.push_back(**found);
      }
      on_read(found ? Result<Page>(page) : fail(found.error()));
    };
    m_step = m_query.as_table
                 ? get_row(m_client, m_query, reply)
                 : get_object(m_client, {m_query.type, m_query.ns, m_query.name}, reply);
  }

  void on_read(Result<Page> page) {
    if (!page) {
      on_read_error(page.error());
      return;
    }
    m_tried_other_verb = false;
    const bool has_changed = !m_polled || !same_versions(*m_polled, page->items);
    if (m_by_get || now() < m_poll_until) {
      m_polled = page->items;
      m_backoff = {};
      read_after(k_poll_interval);
    } else {
      m_polled.reset();
      m_version = page->version;
      m_columns = page->columns;
      watch();
    }
    if (const auto handler = m_handler; has_changed && handler->on_list) {
      handler->on_list(std::move(page->items));
    }
  }

  void on_read_error(const Error& error) {
    if (error.status == 403 && m_get_selector && !std::exchange(m_tried_other_verb, true)) {
      m_by_get = !m_by_get;
      m_poll_until = now() + k_watch_retry_interval;
      read();
    } else {
      report(error, error.status == 403 ? k_poll_interval : std::max(back_off(), k_first_backoff));
    }
  }

  void watch() {
    m_watch_started = now();
    m_lines = {};
    // Ask the server to end the watch well before the client's own timeout, which is only for a
    // server that has stopped responding.
    auto request = watch_request(m_query, m_version, m_client.limits().stream * 9 / 10);
    if (request) {
      request->on_data = [this](const std::string& data) { on_data(data); };
    }
    m_step = m_client.send(std::move(request), [this](const Result<std::string>& end) {
      on_watch_end(end ? std::nullopt : std::optional(end.error()));
    });
  }

  void on_data(const std::string& data) {
    const std::weak_ptr<void> watch = m_step;
    const auto handler = m_handler;
    for (const std::string& line : m_lines.feed(data)) {
      auto event = decode_event(line, m_query.type, m_client.server(),
                                m_client.keeps_field_sets(m_query.type));
      if (!event) {
        on_watch_end(event.error());
        return;
      }
      if (m_query.as_table) {
        event = with_row_of_table(std::move(*event), m_query.type, m_columns);
      }
      if (const std::string& version = event->object.meta().resource_version;
          !version.empty() && version != m_version) {
        m_version = version;
        m_backoff = {};
      }
      if (event->type != WatchEvent::Type::bookmark && handler->on_change) {
        handler->on_change(std::move(event->object), event->type == WatchEvent::Type::deleted);
      }
      if (watch.expired()) {
        return;  // The handler has cancelled the watch.
      }
    }
    if (m_lines.unfinished_size() > k_max_line) {
      on_watch_end(Error{.cause = fmt::format("{} sent a watch event larger than {} MiB",
                                              m_client.server(), k_max_line >> 20U),
                         .next = k_check_address});
    }
  }

  void on_watch_end(const std::optional<Error>& error) {
    if (!error) {
      if (now() - m_watch_started >= k_healthy_watch) {
        m_backoff = {};
      }
      m_step = m_client.loop().after(back_off(), [this] { watch(); });
    } else if (error->status == 410 || error->reason == k_version_too_large) {
      read_after(back_off());
    } else if (error->status == 403 || error->status == 405) {
      m_poll_until = now() + k_watch_retry_interval;
      m_by_get = m_get_selector.has_value();
      read();
    } else {
      report(with_object_name(m_query, *error), std::max(back_off(), k_first_backoff));
    }
  }

  void report(Error error, Duration pause) {
    m_polled.reset();
    m_poll_until = {};
    m_tried_other_verb = false;
    read_after(pause);
    if (const auto handler = m_handler; handler->on_error) {
      handler->on_error(std::move(error));
    }
  }

  void read_after(Duration pause) {
    m_step = m_client.loop().after(pause, [this] { read(); });
  }

  /// Returns the next delay: zero the first time, then doubling up to `k_max_backoff`.
  Duration back_off() {
    return std::exchange(m_backoff, std::clamp(2 * m_backoff, k_first_backoff, k_max_backoff));
  }

  Client& m_client;
  Query m_query;
  std::optional<Selector> m_get_selector;
  std::shared_ptr<const WatchHandler> m_handler;
  Duration m_backoff{};

  std::string m_version;
  Json m_columns;
  LineSplitter m_lines;
  Time m_watch_started;

  Time m_poll_until;
  bool m_by_get = false;
  bool m_tried_other_verb = false;
  /// The result of the last poll, so that the handler is called only when something changed.
  std::optional<std::vector<Object>> m_polled;

  CancelHandle m_step;
};

}  // namespace

CancelHandle list_and_watch_objects(Client& client, const Query& query, WatchHandler handler) {
  return std::make_shared<Reflector>(client, query, std::move(handler));
}

}  // namespace kubeio::remote
