#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "core/engine/cache/indexer.hpp"
#include "core/engine/cache/query.hpp"
#include "core/engine/cache/source.hpp"
#include "core/engine/cache/view.hpp"
#include "kubeio/os/loop.hpp"

namespace core {

/// The objects of one query, read once or watched.
///
/// Our own writes are entered as their replies come, ahead of the watch, so that no decision is
/// made on a state that we have already changed. Events from before such a write are then passed
/// over.
///
/// A server that is restored from a backup goes back to lower versions, and a watch that resumes
/// from a higher one hears nothing. So a fresh answer that contradicts a feed restarts every feed
/// of its site.
class Feed final : public Source {
 public:
  /// What a feed knew of one object at some moment.
  struct Knowledge {
    std::uint64_t version = 0;    ///< 0 if it had no such object.
    std::uint64_t delivered = 0;  ///< It had seen every change to the object up to this version.

    /// For the object as the server has shown it after that moment.
    [[nodiscard]] bool is_contradicted_by(const Object& object) const;
  };

  Feed(kubeio::Loop& loop, const Query& query, bool watched, std::function<void()> on_restore);

  void start(kubeio::Api& api) override;
  void wake_all() override;

  [[nodiscard]] const QueryFilter& filter() const { return m_filter; }
  [[nodiscard]] bool is_watched() const { return m_watched; }
  /// Whether its objects are known. If they are not, `error` says why, unless it is too early.
  [[nodiscard]] bool is_known() const { return m_listed && !m_error; }
  [[nodiscard]] const std::optional<Error>& error() const { return m_error; }
  [[nodiscard]] Time started() const { return m_started; }
  [[nodiscard]] const Object* peek(const std::string& ns, const std::string& name) const;
  [[nodiscard]] Knowledge knowledge_of(const std::string& ns, const std::string& name) const;

  // Each of these subscribes the reader to no more than it has asked for.
  [[nodiscard]] const Object* find(Reader& reader, const ObjectRef& ref);
  [[nodiscard]] const Object* find(Reader& reader, const ObjectRef& ref, const Facet& facet);
  [[nodiscard]] Objects list(Reader& reader, const std::string& ns);
  /// As `list`, but the reader is woken only when the objects become known, or unknown.
  [[nodiscard]] Objects sample(Reader& reader, const std::string& ns);
  [[nodiscard]] Objects list(Reader& reader, const Facet& facet);
  [[nodiscard]] std::shared_ptr<const void> digest(Reader& reader, const Facet& facet, Digest make);
  [[nodiscard]] Objects lookup(Reader& reader, const Index& index, const std::string& key);

  /// Calls back for each object that it has, and for each that changes while the result is held.
  /// The feed stays open for so long.
  [[nodiscard]] kubeio::Pending listen(std::function<void(const Object&)> listener);

  /// What a write or a direct read has shown: the object, or that the one with this UID is gone.
  void enter(const Object& object);
  void enter_gone(const ObjectRef& ref, const std::string& uid);

 private:
  /// What we know of an object beyond what the server's stream has delivered.
  struct Ahead {
    std::uint64_t version = 0;
    std::string gone_uid;
    Time gone_at;
  };

  bool tidy() override;
  template <class T>
  [[nodiscard]] T subscribed(Reader& reader, Shelves::Read<T> read);
  void read_once();
  void on_list(const Objects& objects);
  void on_change(const Object& object, bool deleted);
  void on_error(Error error);
  void confirm(const Object& object);
  void check_for_restore(const Objects& listed);
  [[nodiscard]] bool is_behind(const std::string& key, const Object& object) const;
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
  std::uint64_t m_delivered = 0;  ///< The newest resourceVersion that the stream has brought.
  Shelves m_shelves;
  Topic m_known;
  std::map<std::string, Ahead> m_ahead;
  std::map<Digest, std::shared_ptr<const void>> m_digests;
  std::vector<std::weak_ptr<std::function<void(const Object&)>>> m_listeners;
  kubeio::Pending m_request;
  std::map<std::string, kubeio::Pending> m_confirmations;
};

}  // namespace core
