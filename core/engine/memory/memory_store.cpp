#include "core/engine/memory/memory_store.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/engine/cache/query.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

tl::unexpected<Error> refuse(int status, const char* reason, const ObjectRef& ref) {
  return fail({.object = describe(ref), .cause = reason, .status = status, .reason = reason});
}

void copy_field(Json& to, const Json& from, const char* key) {
  if (from.contains(key)) {
    to[key] = from[key];
  } else {
    to.erase(key);
  }
}

/// The part of an object whose change makes a new generation.
Json without_metadata_and_status(Json body) {
  body.erase("metadata");
  body.erase("status");
  return body;
}

bool has_generation(const Json& body) {
  return body.contains("spec") && text_at(body, "apiVersion") != "v1";
}

/// Checks the preconditions of a JSON patch. Only patches from field_patch.hpp are understood.
bool passes_tests(const Json& object, const Json& patch) {
  return std::all_of(patch.begin(), patch.end(), [&](const Json& operation) {
    const auto keys = kubeio::split(text_at(operation, "path"), '/');
    return text_at(operation, "op") != "test" ||
           object[keys.at(1)][keys.at(2)] == operation["value"];
  });
}

void apply_additions(Json& object, const Json& patch) {
  for (const Json& operation : patch) {
    if (text_at(operation, "op") == "add") {
      const auto keys = kubeio::split(text_at(operation, "path"), '/');
      (keys.size() > 2 ? object[keys[1]][keys[2]] : object[keys.at(1)]) = operation["value"];
    }
  }
}

}  // namespace

Object MemoryStore::store(const ResourceType& type, Json body) {
  body["apiVersion"] = type.api_version;
  body["kind"] = type.kind;
  Json& meta = body["metadata"];
  meta["resourceVersion"] = std::to_string(++m_version);
  for (const char* key : {"labels", "annotations", "finalizers", "ownerReferences"}) {
    if (at(meta, key).empty()) {
      meta.erase(key);
    }
  }
  body.intern();
  Object object(std::move(body));
  for (const auto& owner : object.meta().owners) {
    m_owners.insert(owner.uid);
  }
  const auto before = get(object.ref(type));
  ResourceTable& table =
      m_tables.try_emplace(resource_key(type), ResourceTable{type}).first->second;
  table.objects.insert_or_assign(object_key(object.ns(), object.name()), object);
  on_change(type, before ? &*before : nullptr, &object);
  return object;
}

Object MemoryStore::put(const ResourceType& type, const Object& object) {
  Json body = object.json();
  body["apiVersion"] = type.api_version;
  Json& meta = body["metadata"];
  const auto old = get(object.ref(type));
  if (object.uid().empty()) {
    meta["uid"] =
        old ? old->uid()
            : fmt::format("00000000-0000-4000-8000-{:012x}", m_version + m_lost_versions + 1);
  }
  if (!meta.contains("creationTimestamp")) {
    meta["creationTimestamp"] = kubeio::format_time(old ? old->meta().created : m_clock.now());
  }
  if (!meta.contains("generation") && has_generation(body)) {
    meta["generation"] = old ? old->meta().generation + 1 : 1;
  }
  return store(type, std::move(body));
}

std::function<void()> MemoryStore::back_up() {
  return [this, version = m_version, tables = m_tables, erased = m_erased] {
    on_restore(m_version);
    m_lost_versions += std::exchange(m_version, version) - version;
    m_tables = tables;
    m_erased = erased;
  };
}

std::optional<Object> MemoryStore::get(const ObjectRef& ref) const {
  const auto table = m_tables.find(resource_key(ref.type));
  if (table == m_tables.end()) {
    return std::nullopt;
  }
  const auto found = table->second.objects.find(object_key(ref.ns, ref.name));
  return found == table->second.objects.end() ? std::nullopt : std::optional(found->second);
}

std::vector<Object> MemoryStore::list(const Query& query) const {
  std::vector<Object> objects;
  if (const auto table = m_tables.find(resource_key(query.type)); table != m_tables.end()) {
    const QueryFilter filter(query);
    for (const auto& [key, object] : table->second.objects) {
      if (filter.selects(object)) {
        objects.push_back(object);
      }
    }
  }
  return objects;
}

Result<std::optional<Object>> MemoryStore::write(const kubeio::Write& write) {
  if (write.verb == Verb::create) {
    return create(write);
  }
  const auto old = get(write.ref);
  if (!old) {
    return refuse(404, "NotFound", write.ref);
  }
  const auto differs = [](const std::string& wanted, const std::string& actual) {
    return !wanted.empty() && wanted != actual;
  };
  const auto& version = old->meta().resource_version;
  if (differs(write.if_uid, old->uid()) || differs(write.body.uid(), old->uid()) ||
      differs(write.if_resource_version, version) ||
      differs(write.body.meta().resource_version, version)) {
    return refuse(409, "Conflict", write.ref);
  }
  if (write.body.json().is_array() && !passes_tests(old->json(), write.body.json())) {
    return refuse(422, "Invalid", write.ref);
  }
  return write.verb == Verb::remove ? remove(write.ref) : change(write, *old);
}

Result<std::optional<Object>> MemoryStore::create(const kubeio::Write& write) {
  if (const auto ns_object = get({kinds::k_namespace, "", write.ref.ns});
      ns_object && ns_object->is_terminating()) {
    return refuse(403, kubeio::k_namespace_terminating, write.ref);
  }
  if (get(write.ref)) {
    return refuse(409, "AlreadyExists", write.ref);
  }
  Json body = write.body.json();
  body.erase("status");
  for (const char* key : {"uid", "creationTimestamp", "deletionTimestamp", "generation"}) {
    body["metadata"].erase(key);
  }
  if (write.server_dry_run) {
    return Object(std::move(body));
  }
  if (on_create) {
    on_create(write.ref.type, body);
  }
  const Object created = put(write.ref.type, Object(std::move(body)));
  for (const auto& owner : created.meta().owners) {
    if (m_erased.contains(owner.uid)) {
      collect_garbage(owner.uid);
    }
  }
  return created;
}

std::optional<Object> MemoryStore::change(const kubeio::Write& write, const Object& old) {
  Json body = write.verb == Verb::update ? write.body.json() : old.json();
  if (write.body.json().is_array()) {
    apply_additions(body, write.body.json());
  } else if (write.verb == Verb::patch) {
    body.merge_patch(write.body.json());
  }
  if (write.subresource == "status" || write.subresource == "approval") {
    Json whole = old.json();
    copy_field(whole, body, "status");
    body = std::move(whole);
  } else {
    copy_field(body, old.json(), "status");
  }
  copy_field(body, old.json(), "apiVersion");
  copy_field(body, old.json(), "kind");
  for (const char* key :
       {"uid", "resourceVersion", "creationTimestamp", "deletionTimestamp", "generation"}) {
    copy_field(body["metadata"], at(old.json(), "metadata"), key);
  }
  if (body == old.json()) {
    return old;
  }
  if (write.server_dry_run) {
    return Object(std::move(body));
  }
  if (has_generation(body) &&
      without_metadata_and_status(body) != without_metadata_and_status(old.json())) {
    body["metadata"]["generation"] = old.meta().generation + 1;
  }
  store(write.ref.type, std::move(body));
  return erase_if_finalized(write.ref);
}

std::optional<Object> MemoryStore::remove(const ObjectRef& ref) {
  auto object = get(ref);
  if (!object) {
    return std::nullopt;
  }
  const bool is_namespace = honours_finalizers && ref.type == kinds::k_namespace;
  if (!object->is_terminating()) {
    Json body = object->json();
    body["metadata"]["deletionTimestamp"] = kubeio::format_time(m_clock.now());
    if (is_namespace || (honours_finalizers && !object->meta().finalizers.empty())) {
      if (object->meta().generation > 0) {
        body["metadata"]["generation"] = object->meta().generation + 1;
      }
      store(ref.type, std::move(body));
    } else {  // Watchers see only the deletion, and never a terminating object.
      m_tables.at(resource_key(ref.type)).objects.at(object_key(ref.ns, ref.name)) =
          Object(std::move(body));
    }
  }
  if (is_namespace) {
    for (const auto& inside : contents_of(ref.name)) {
      remove(inside);
    }
  }
  return erase_if_finalized(ref);
}

std::optional<Object> MemoryStore::erase_if_finalized(const ObjectRef& ref) {
  auto object = get(ref);
  if (!object || !object->is_terminating()) {
    return object;
  }
  const bool has_finalizers = honours_finalizers && !object->meta().finalizers.empty();
  const bool is_namespace = honours_finalizers && ref.type == kinds::k_namespace;
  if (has_finalizers || (is_namespace && !contents_of(ref.name).empty())) {
    return object;
  }
  m_tables.at(resource_key(ref.type)).objects.erase(object_key(ref.ns, ref.name));
  m_erased.insert(object->uid());
  Json last = object->json();
  last["metadata"]["resourceVersion"] = std::to_string(++m_version);
  const Object gone(std::move(last));
  on_change(ref.type, &gone, nullptr);
  collect_garbage(object->uid());
  if (!ref.ns.empty()) {
    erase_if_finalized({kinds::k_namespace, "", ref.ns});
  }
  return std::nullopt;
}

void MemoryStore::collect_garbage(const std::string& owner_uid) {
  if (!m_owners.contains(owner_uid)) {
    return;
  }
  const auto is_orphan = [&](const Object& object) {
    const auto& owners = object.meta().owners;
    return !owners.empty() && !object.is_terminating() &&
           std::all_of(owners.begin(), owners.end(),
                       [&](const auto& owner) { return m_erased.contains(owner.uid); });
  };
  for (const auto& orphan : find_all(is_orphan)) {
    remove(orphan);
  }
}

std::vector<ObjectRef> MemoryStore::contents_of(const std::string& ns) const {
  return find_all([&](const Object& object) { return object.ns() == ns; });
}

std::vector<ObjectRef> MemoryStore::find_all(const std::function<bool(const Object&)>& test) const {
  std::vector<ObjectRef> found;
  for (const auto& [name, table] : m_tables) {
    for (const auto& [key, object] : table.objects) {
      if (test(object)) {
        found.push_back(object.ref(table.type));
      }
    }
  }
  return found;
}

}  // namespace core
