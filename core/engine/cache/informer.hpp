#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "core/engine/cache/indexer.hpp"
#include "core/engine/cache/query.hpp"
#include "core/engine/cache/source.hpp"
#include "core/engine/cache/view.hpp"
#include "kubeio/os/loop.hpp"

// Lists and watches the objects of one query, like a client-go informer.
namespace core {

/// Caches the objects of one query, which are either read once or watched.
///
/// The response to each of this process's writes is stored at once, ahead of the watch, so that no
/// reconcile acts on a state that the process has already changed. Watch events that are older than
/// such a write are ignored.
///
/// An API server that is restored from a backup goes back to lower resourceVersions, and a watch
/// that resumes from a higher version receives no events. So when a fresh response contradicts an
/// informer, every informer of that endpoint is restarted.
class Informer final : public Source {
 public:
  /// What an informer knew about one object at some moment.
  struct KnownVersions {
    /// The object's resourceVersion, or 0 if the object was not cached.
    std::uint64_t version = 0;
    /// The informer had seen every change to the object up to this resourceVersion.
    std::uint64_t delivered = 0;

    /// Whether `object`, which the API server returned after that moment, can only be explained by
    /// a restore from a backup.
    [[nodiscard]] bool is_contradicted_by(const Object& object) const;
  };

  Informer(kubeio::Loop& loop, const Query& query, bool watched, std::function<void()> on_restore);

  void start(kubeio::Api& api) override;
  void wake_all() override;

  [[nodiscard]] const QueryFilter& filter() const { return m_filter; }
  [[nodiscard]] bool is_watched() const { return m_watched; }
  /// Whether the objects have been listed and no error has occurred since. If not, `error` holds
  /// the reason, or is empty while the first list is pending.
  [[nodiscard]] bool is_known() const { return m_listed && !m_error; }
  [[nodiscard]] const std::optional<Error>& error() const { return m_error; }
  [[nodiscard]] Time started() const { return m_started; }
  [[nodiscard]] const Object* peek(const std::string& ns, const std::string& name) const {
    return m_indexer.peek(ns, name);
  }
  [[nodiscard]] KnownVersions known_versions(const std::string& ns, const std::string& name) const;

  /// For reads only. Pass the result of each read to `subscribed`.
  [[nodiscard]] Indexer& indexer() { return m_indexer; }
  /// Returns the value of the read, and subscribes `subscriber` to changes of that value.
  template <class T>
  [[nodiscard]] T subscribed(Subscriber& subscriber, Indexer::Read<T> read) {
    add_subscriber(subscriber, read.topic);
    return std::move(read.value);
  }
  /// Lists the objects, but `subscriber` is woken only when the informer has synced or failed.
  [[nodiscard]] Objects sample(Subscriber& subscriber, const std::string& ns);
  // These two reads subscribe `subscriber` to the changes that the predicate matches.
  [[nodiscard]] Objects list(Subscriber& subscriber, const Predicate& predicate);
  [[nodiscard]] std::shared_ptr<const void> digest(Subscriber& subscriber,
                                                   const Predicate& predicate, Digest make);

  /// Calls `listener` for each cached object, and then for each change until the returned handle is
  /// dropped. The informer keeps running for as long as the handle exists.
  [[nodiscard]] kubeio::CancelHandle listen(std::function<void(const Object&)> listener);

  /// These two functions store what a write or a direct GET returned, ahead of the watch: the
  /// object, or the fact that the object with this UID no longer exists.
  void observe(const Object& object);
  void observe_deletion(const ObjectRef& ref, const std::string& uid);

 private:
  /// What a response has shown about an object and the watch has not delivered yet.
  struct AheadOfWatch {
    std::uint64_t version = 0;
    std::string gone_uid;
    Time gone_at;

    [[nodiscard]] bool is_newer_than(const Object& object) const;
  };

  bool drop_unused() override;
  void read_once();
  void on_list(const Objects& objects);
  void on_change(const Object& object, bool deleted);
  void on_error(Error error);
  void confirm(const Object& object);
  void check_for_restore(const Objects& listed);
  [[nodiscard]] bool is_outdated(const std::string& key, const Object& object) const;
  void store(const std::string& ns, const std::string& name, const Object* object);

  kubeio::Loop& m_loop;
  QueryFilter m_filter;
  bool m_watched;
  std::function<void()> m_on_restore;
  kubeio::Api* m_api = nullptr;
  Time m_started;
  bool m_listed = false;
  std::optional<Error> m_error;
  int m_failures = 0;
  /// The highest resourceVersion that a list or the watch has delivered.
  std::uint64_t m_delivered = 0;
  Indexer m_indexer;
  Topic m_known;
  std::map<std::string, AheadOfWatch> m_ahead;
  std::map<Digest, std::shared_ptr<const void>> m_digests;
  std::vector<std::weak_ptr<std::function<void(const Object&)>>> m_listeners;
  kubeio::CancelHandle m_request;
  std::map<std::string, kubeio::CancelHandle> m_confirmations;
};

}  // namespace core
