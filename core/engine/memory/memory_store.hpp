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

namespace core {

/// Objects under an API server's rules: UIDs, resourceVersions and generations, preconditions,
/// merge patches, the status subresource and finalizers. Deleting an object also deletes its
/// dependents, and deleting a namespace its contents, as Kubernetes' controllers would.
class MemoryStore {
 public:
  explicit MemoryStore(const kubeio::Loop& clock) : m_clock(clock) {}
  MemoryStore(const MemoryStore&) = delete;
  MemoryStore& operator=(const MemoryStore&) = delete;
  virtual ~MemoryStore() = default;

  /// Stores the object whatever was there, under a new resourceVersion. Without a UID it keeps that
  /// of the object it replaces, or gets a new one.
  Object put(const ResourceType& type, const Object& object);
  [[nodiscard]] Result<std::optional<Object>> write(const kubeio::Write& write);
  [[nodiscard]] std::optional<Object> get(const ObjectRef& ref) const;
  [[nodiscard]] std::vector<Object> list(const Query& query) const;

  /// Gives a function that brings back all that is stored now, resourceVersions included, as a
  /// restore of etcd does. A watch that is open then hears nothing until its version is passed.
  [[nodiscard]] std::function<void()> back_up();

  /// Without this a deleted object goes at once, and a namespace leaves its contents to the caller.
  bool honours_finalizers = true;
  /// Changes an object about to be created, as admission and quick controllers would.
  std::function<void(const ResourceType&, Json&)> on_create;

 protected:
  /// One of the two is null for a creation or a deletion.
  virtual void on_change(const ResourceType& type, const Object* before, const Object* after) = 0;
  /// Called before the versions go back from this one.
  virtual void on_restore(std::uint64_t /*version*/) {}
  [[nodiscard]] std::uint64_t version() const { return m_version; }

 private:
  struct Shelf {
    ResourceType type;
    std::map<std::string, Object> objects;
  };

  [[nodiscard]] Result<std::optional<Object>> create(const kubeio::Write& write);
  [[nodiscard]] std::optional<Object> change(const kubeio::Write& write, const Object& old);
  std::optional<Object> remove(const ObjectRef& ref);
  /// Erases a terminating object once nothing holds it. Gives the object if it stays.
  std::optional<Object> settle(const ObjectRef& ref);
  void collect(const std::string& owner_uid);
  [[nodiscard]] std::vector<ObjectRef> find_all(
      const std::function<bool(const Object&)>& test) const;
  Object store(const ResourceType& type, Json body);

  const kubeio::Loop& m_clock;
  std::uint64_t m_version = 0;
  std::uint64_t m_lost_versions = 0;  ///< So that no UID is given twice.
  std::map<std::string, Shelf> m_shelves;
  std::set<std::string> m_owners;  ///< Every UID that has been named as an owner.
  std::set<std::string> m_erased;
};

}  // namespace core
