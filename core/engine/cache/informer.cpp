#include "core/engine/cache/informer.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "core/engine/cache/backoff.hpp"

namespace core {
namespace {

/// How far a list is assumed to lag behind this process's own deletions, at most.
constexpr Duration k_max_list_age = 1min;

/// Within one resource type, resourceVersions are numbers that only increase, unless etcd is
/// restored from a backup.
std::uint64_t version_of(const Object& object) {
  return std::strtoull(object.meta().resource_version.c_str(), nullptr, 10);
}

std::string key_of(const Object& object) {
  return object_key(object.ns(), object.name());
}

}  // namespace

bool Informer::KnownVersions::is_contradicted_by(const Object& object) const {
  const std::uint64_t shown = version_of(object);
  return shown != 0 && shown != version && (shown < version || shown <= delivered);
}

bool Informer::AheadOfWatch::is_newer_than(const Object& object) const {
  return version_of(object) < version || object.uid() == gone_uid;
}

Informer::Informer(kubeio::Loop& loop, const Query& query, bool watched,
                   std::function<void()> on_restore)
    : m_loop(loop), m_filter(query), m_watched(watched), m_on_restore(std::move(on_restore)) {}

void Informer::start(kubeio::Api& api) {
  m_api = &api;
  m_started = m_loop.now();
  m_listed = false;
  m_error.reset();
  m_delivered = 0;
  m_ahead.clear();
  m_confirmations.clear();
  if (!m_watched) {
    read_once();
    return;
  }
  m_request = api.list_and_watch(
      m_filter.query(),
      {.on_list = [this](const Objects& objects) { on_list(objects); },
       .on_change = [this](const Object& object, bool deleted) { on_change(object, deleted); },
       .on_error = [this](Error error) { on_error(std::move(error)); }});
}

void Informer::read_once() {
  const auto receive = [this](const Result<Objects>& objects) {
    if (objects) {
      on_list(*objects);
      return;
    }
    const bool is_retried_at_once = ++m_failures == 1 && should_retry_once(objects.error());
    if (!is_retried_at_once) {
      on_error(objects.error());
    }
    m_request = m_loop.after(is_retried_at_once ? 0s : backoff(m_failures + 3, 2s),
                             [this] { read_once(); });
  };
  const Query& query = m_filter.query();
  if (query.name.empty()) {
    m_request = m_api->list(query, receive);
    return;
  }
  m_request = m_api->get({query.type, query.ns, query.name},
                         [receive](const Result<std::optional<Object>>& found) {
                           receive(found.map([](const std::optional<Object>& object) {
                             return object ? Objects{*object} : Objects();
                           }));
                         });
}

Informer::KnownVersions Informer::known_versions(const std::string& ns,
                                                 const std::string& name) const {
  if (!m_listed) {
    return {};
  }
  if (const Object* known = peek(ns, name)) {
    return {version_of(*known), m_delivered};
  }
  const Query& query = m_filter.query();
  return {0, query.label_selector.empty() && query.field_selector.empty() ? m_delivered : 0};
}

void Informer::wake_all() {
  m_indexer.wake_all();
  m_known.wake();
}

bool Informer::drop_unused() {
  std::erase_if(m_listeners, [](const auto& listener) { return listener.expired(); });
  return m_indexer.drop_unused() || m_known.has_subscribers() || !m_listeners.empty();
}

Objects Informer::sample(Subscriber& subscriber, const std::string& ns) {
  add_subscriber(subscriber, m_known);
  return m_indexer.list(ns).value;
}

Objects Informer::list(Subscriber& subscriber, const Predicate& predicate) {
  add_subscriber(subscriber, m_indexer.topic_of(predicate));
  return m_indexer.list("").value;
}

std::shared_ptr<const void> Informer::digest(Subscriber& subscriber, const Predicate& predicate,
                                             Digest make) {
  add_subscriber(subscriber, m_indexer.topic_of(predicate));
  auto& digest = m_digests[make];
  if (!digest) {
    digest = make(list(subscriber, predicate));
  }
  return digest;
}

kubeio::CancelHandle Informer::listen(std::function<void(const Object&)> listener) {
  auto held = std::make_shared<std::function<void(const Object&)>>(std::move(listener));
  m_listeners.push_back(held);
  mark_used();
  for (const Object& object : m_indexer.list("").value) {
    (*held)(object);
  }
  return held;
}

void Informer::observe(const Object& object) {
  const auto key = key_of(object);
  const auto version = version_of(object);
  const bool selected = m_filter.selects(object);
  const bool is_known_absent = m_listed && peek(object.ns(), object.name()) == nullptr;
  if (version <= m_delivered || is_outdated(key, object) || (!selected && is_known_absent)) {
    return;
  }
  m_ahead[key].version = version;
  store(object.ns(), object.name(), selected ? &object : nullptr);
}

void Informer::observe_deletion(const ObjectRef& ref, const std::string& uid) {
  const Object* known = peek(ref.ns, ref.name);
  if (known != nullptr ? known->uid() == uid : !m_listed) {
    AheadOfWatch& ahead = m_ahead[object_key(ref.ns, ref.name)];
    ahead.gone_uid = uid;
    ahead.gone_at = m_loop.now();
    store(ref.ns, ref.name, nullptr);
  }
}

bool Informer::is_outdated(const std::string& key, const Object& object) const {
  const auto ahead = m_ahead.find(key);
  return ahead != m_ahead.end() && ahead->second.is_newer_than(object);
}

void Informer::check_for_restore(const Objects& listed) {
  for (const Object& object : m_listed ? listed : Objects()) {
    if (!m_ahead.contains(key_of(object)) &&
        known_versions(object.ns(), object.name()).is_contradicted_by(object)) {
      m_on_restore();
      return;
    }
  }
}

void Informer::on_list(const Objects& objects) {
  check_for_restore(objects);
  const bool was_known = is_known();
  m_listed = true;
  m_error.reset();
  m_failures = 0;
  std::set<std::string> listed;
  for (const Object& object : objects) {
    if (const auto key = listed.insert(listed.end(), key_of(object)); is_outdated(*key, object)) {
      confirm(object);
    }
    on_change(object, false);
  }
  Objects missing = m_indexer.list("").value;
  std::erase_if(missing,
                [&](const Object& object) { return !listed.insert(key_of(object)).second; });
  // The list may predate an object that this process created and then deleted. The watch will still
  // deliver that object's events, so the deletion is remembered for a while.
  std::erase_if(m_ahead, [&](const auto& entry) {
    return !listed.contains(entry.first) && m_loop.now() > entry.second.gone_at + k_max_list_age;
  });
  for (const Object& object : missing) {
    if (m_ahead.contains(key_of(object))) {
      confirm(object);
    } else {
      store(object.ns(), object.name(), nullptr);
    }
  }
  if (!was_known) {
    wake_all();
  }
}

/// Gets an object for which a list does not reflect this process's write. Either the list is older
/// than the write, or the object has since been deleted or restored from a backup. Only the API
/// server can say which.
void Informer::confirm(const Object& object) {
  const ObjectRef ref = object.ref(m_filter.query().type);
  const auto entry = m_ahead.find(key_of(object));
  const AheadOfWatch ahead = entry == m_ahead.end() ? AheadOfWatch() : entry->second;
  m_confirmations[key_of(object)] =
      m_api->get(ref, [this, ref, object, ahead](const Result<std::optional<Object>>& found) {
        if (!found) {
          m_confirmations[key_of(object)] = m_loop.after(1s, [this, object] { confirm(object); });
          return;
        }
        if (*found && ahead.is_newer_than(**found)) {
          m_on_restore();
        } else if (*found) {
          observe(**found);
        } else {
          observe_deletion(ref, object.uid());
        }
        m_confirmations.erase(key_of(object));
      });
}

void Informer::on_change(const Object& object, bool deleted) {
  const auto key = key_of(object);
  m_delivered = std::max(m_delivered, version_of(object));
  if (!is_outdated(key, object)) {
    m_ahead.erase(key);
    store(object.ns(), object.name(), deleted ? nullptr : &object);
  } else if (deleted && peek(object.ns(), object.name()) == nullptr &&
             version_of(object) >= m_ahead.at(key).version) {
    m_ahead.erase(key);
  }
}

void Informer::on_error(Error error) {
  const bool has_changed = !m_error || m_error->cause != error.cause;
  m_error = std::move(error);
  if (has_changed) {
    wake_all();
  }
}

void Informer::store(const std::string& ns, const std::string& name, const Object* object) {
  const auto changed = m_indexer.store(ns, name, object);
  if (!changed) {
    return;
  }
  m_digests.clear();
  for (const auto& held : m_listeners) {
    if (const auto listener = held.lock()) {
      (*listener)(*changed);
    }
  }
}

}  // namespace core
