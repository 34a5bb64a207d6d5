#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/api/aliases.hpp"
#include "kubeio/os/loop.hpp"

// The storage of the in-memory API server.
namespace core {

/// Stores objects with an API server's semantics: UIDs, resourceVersions, generations,
/// preconditions, merge patches, the status subresource and finalizers. It also does the work of
/// the garbage collector and the namespace controller: deleting an object deletes its dependents,
/// and deleting a namespace deletes its contents.
class MemoryStore {
 public:
  explicit MemoryStore(const kubeio::Loop& clock) : m_clock(clock) {}
  MemoryStore(const MemoryStore&) = delete;
  MemoryStore& operator=(const MemoryStore&) = delete;
  virtual ~MemoryStore() = default;

  /// Creates or overwrites the object without preconditions, under a new resourceVersion. An object
  /// without a UID gets the UID of the object that it replaces, or a new one.
  Object put(const ResourceType& type, const Object& object);
  [[nodiscard]] Result<std::optional<Object>> write(const kubeio::Write& write);
  [[nodiscard]] std::optional<Object> get(const ObjectRef& ref) const;
  [[nodiscard]] std::vector<Object> list(const Query& query) const;

  /// Returns a function that restores the current contents, including resourceVersions, as
  /// restoring etcd does. A watch that is open during the restore receives no events until the
  /// store reaches the watch's resourceVersion again.
  [[nodiscard]] std::function<void()> back_up();

  /// If this is false, a deleted object disappears at once, and deleting a namespace does not
  /// delete its contents.
  bool honours_finalizers = true;
  /// Mutates an object before it is created, to imitate admission and controllers that react at
  /// once.
  std::function<void(const ResourceType&, Json&)> on_create;

 protected:
  /// `before` is null for a creation, and `after` is null for a deletion.
  virtual void on_change(const ResourceType& type, const Object* before, const Object* after) = 0;
  /// Called just before a restore, with the current resourceVersion.
  virtual void on_restore(std::uint64_t /*version*/) {}
  [[nodiscard]] std::uint64_t version() const { return m_version; }

 private:
  struct ResourceTable {
    ResourceType type;
    std::map<std::string, Object> objects;
  };

  [[nodiscard]] Result<std::optional<Object>> create(const kubeio::Write& write);
  [[nodiscard]] std::optional<Object> change(const kubeio::Write& write, const Object& old);
  std::optional<Object> remove(const ObjectRef& ref);
  /// Erases a terminating object once no finalizer or namespace content blocks its deletion.
  /// Returns the object if it still exists.
  std::optional<Object> erase_if_finalized(const ObjectRef& ref);
  void collect_garbage(const std::string& owner_uid);
  [[nodiscard]] std::vector<ObjectRef> contents_of(const std::string& ns) const;
  [[nodiscard]] std::vector<ObjectRef> find_all(
      const std::function<bool(const Object&)>& test) const;
  Object store(const ResourceType& type, Json body);

  const kubeio::Loop& m_clock;
  std::uint64_t m_version = 0;
  /// The number of resourceVersions that restores have undone. It keeps generated UIDs unique.
  std::uint64_t m_lost_versions = 0;
  std::map<std::string, ResourceTable> m_tables;
  std::set<std::string> m_owners;  ///< Every UID that has appeared in an owner reference.
  std::set<std::string> m_erased;
};

}  // namespace core
