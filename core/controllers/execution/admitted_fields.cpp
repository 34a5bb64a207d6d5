#include "core/controllers/execution/admitted_fields.hpp"

#include <algorithm>
#include <utility>

#include "core/api/names.hpp"
#include "kubeio/rest/requests.hpp"

namespace core {
namespace {

bool is_metadata_or_status(std::string_view key) {
  return key == "metadata" || key == "status";
}

bool has_fields(const Json& whole, const Json& part) {
  if (whole == part) {
    return true;
  }
  if (part.is_array()) {
    return whole.is_array() && std::all_of(part.begin(), part.end(), [&](const Json& item) {
             return std::any_of(whole.begin(), whole.end(),
                                [&](const Json& other) { return has_fields(other, item); });
           });
  }
  for (const auto& [key, value] : part.items()) {
    if (!has_fields(whole[key], value)) {
      return false;
    }
  }
  return part.is_null() || (part.is_object() && whole.is_object());
}

/// One `k:{...}` entry of `fieldsV1`: the key fields that identify a list item, and the fields that
/// are owned within that item.
struct OwnedItem {
  Json key;
  Json owned;
};

std::vector<OwnedItem> owned_items(const Json& owned) {
  std::vector<OwnedItem> items;
  for (const auto& [name, inner] : owned.items()) {
    const std::string_view text = name;
    if (const auto key = kubeio::parse_json(text.starts_with("k:") ? text.substr(2) : "")) {
      items.push_back({*key, inner});
    }
  }
  return items;
}

/// Whether `item` and `live_item` agree on the fields named in `key`. `item` may leave a key field
/// to its default, as is usual for a port's protocol.
bool has_key_of(const Json& item, const Json& live_item, const Json& key) {
  for (const auto& [name, value] : key.items()) {
    if (item.contains(name) && item[name] != live_item[name]) {
      return false;
    }
  }
  return true;
}

/// Copies into `desired` the fields and list items of `live` that `desired` lacks and that `owned`,
/// a `fieldsV1` set, does not list.
void keep_unowned(Json& desired, const Json& live, const Json& owned);

void keep_unowned_items(Json& desired, const Json& live, const Json& owned) {
  const auto known = owned_items(owned);
  if (known.empty()) {
    return;
  }
  std::vector<Json> items(std::as_const(desired).begin(), std::as_const(desired).end());
  for (std::size_t i = 0; i < live.size(); ++i) {
    const auto owner = std::find_if(known.begin(), known.end(), [&](const OwnedItem& one) {
      return has_fields(live[i], one.key);
    });
    const auto wanted = std::find_if(items.begin(), items.end(), [&](const Json& item) {
      return has_key_of(item, live[i], known.front().key);
    });
    if (owner != known.end() && wanted != items.end()) {
      keep_unowned(*wanted, live[i], owner->owned);
    } else if (owner == known.end() && wanted == items.end()) {
      items.insert(items.begin() + static_cast<std::ptrdiff_t>(std::min(i, items.size())), live[i]);
    }
  }
  desired = Json::array_of(std::move(items));
}

void keep_unowned_field(Json& desired, std::string_view key, const Json& live, const Json& owned) {
  const Json* inner = owned.find("f:" + std::string(key));
  if (!desired.contains(key)) {
    if (inner == nullptr) {
      desired.set(key, live);
    }
  } else if (inner != nullptr && !inner->empty()) {  // An atomic value is owned as a whole.
    keep_unowned(desired[key], live, *inner);
  }
}

void keep_unowned(Json& desired, const Json& live, const Json& owned) {
  if (desired.is_array() && live.is_array()) {
    keep_unowned_items(desired, live, owned);
  } else if (desired.is_object()) {
    for (const auto& [key, value] : live.items()) {
      keep_unowned_field(desired, key, value, owned);
    }
  }
}

/// Whether `owned` lists a field that the manifest also sets, to the value that the field has now.
bool shares_field(const Json& owned, const Json& desired, const Json& live) {
  if (desired.is_null()) {
    return false;
  }
  if (owned.empty() || owned.contains(".")) {
    return desired.is_object() || desired == live;
  }
  for (const auto& [name, inner] : owned.items()) {
    const std::string_view text = name;
    if (text.starts_with("f:") && desired.is_object() &&
        shares_field(inner, desired[text.substr(2)], live[text.substr(2)])) {
      return true;
    }
  }
  for (const OwnedItem& item : desired.is_array() ? owned_items(owned) : std::vector<OwnedItem>()) {
    const auto has_key = [&](const Json& one) { return has_fields(one, item.key); };
    const auto wanted = std::find_if(desired.begin(), desired.end(), has_key);
    const auto present = std::find_if(live.begin(), live.end(), has_key);
    if (wanted != desired.end() && present != live.end() &&
        shares_field(item.owned, *wanted, *present)) {
      return true;
    }
  }
  return false;
}

/// Whether a `managedFields` entry belongs to a client that writes whole manifests, and not to a
/// controller that fills in what the manifests leave out.
bool is_manifest_writer(const Json& entry, const Json& desired, const Json& live) {
  // A field manager is named after its binary. Built from source, Karmada's binaries are named
  // `controller-manager` and `agent`, without the prefix `karmada-`.
  const std::string& manager = entry["manager"].text();
  const Json& owned = entry["fieldsV1"];
  if (manager.starts_with("musterctl") || manager.starts_with("karmada") ||
      manager.starts_with("kubectl") || manager == "controller-manager" || manager == "agent" ||
      owned["f:metadata"]["f:labels"].contains(std::string("f:") + k_managed_label)) {
    return true;
  }
  for (const auto& [key, value] : desired.items()) {
    const Json* inner = owned.find("f:" + std::string(key));
    if (inner != nullptr && !is_metadata_or_status(key) && shares_field(*inner, value, live[key])) {
      return true;
    }
  }
  return false;
}

/// `managedFields` records an empty map, such as `spec: {}`, just as it records an atomic value. A
/// map in which another manager owns a field is not atomic, and gets the key "." that says so.
void mark_granular_maps(Json& owned, const Json& other) {
  for (const auto& [name, inner] : other.items()) {
    if (!inner.empty() && owned.contains(name)) {
      mark_granular_maps(owned[name], inner);
      owned[name]["."] = Json::object();
    }
  }
}

}  // namespace

bool has_all_fields_of(const Json& whole, const Json& part) {
  for (const auto& [key, value] : part.items()) {
    if (!is_metadata_or_status(key) && !has_fields(whole[key], value)) {
      return false;
    }
  }
  return true;
}

Json with_filled_in_fields(Json desired, const Json& live) {
  Json owned = Json::object();
  for (const Json* entry : items_at(live, "metadata.managedFields")) {
    if ((*entry)["fieldsV1"].is_object() && is_manifest_writer(*entry, desired, live)) {
      owned.merge_patch((*entry)["fieldsV1"]);
    }
  }
  // If `managedFields` has been cleared, the member's fields cannot be told from the manifest's.
  if (owned.empty()) {
    return desired;
  }
  for (const Json* entry : items_at(live, "metadata.managedFields")) {
    mark_granular_maps(owned, (*entry)["fieldsV1"]);
  }
  for (const auto& [key, value] : live.items()) {
    if (!is_metadata_or_status(key)) {
      keep_unowned_field(desired, key, value, owned);
    }
  }
  return desired;
}

Required<Json> with_admitted_fields(View& view, const Endpoint& member, const ObjectRef& ref,
                                    const Object& live, const Json& desired) {
  const auto request = kubeio::remote::get_request(ref);
  if (!request || has_all_fields_of(desired, live.json())) {
    return desired;
  }
  // Responses are cached by path, so the resourceVersion in the path causes one read for each
  // version of the object.
  const std::string path = request->path + "?resourceVersion=" + live.meta().resource_version;
  const auto read = view.probe(member, path);
  if (read.is_unknown()) {
    return read.unknown();
  }
  if (read->body) {
    return with_filled_in_fields(desired, kubeio::parse_json(*read->body).value_or(Json()));
  }
  // The object has been deleted, or its name needs URL escaping, which `View::probe` does not
  // allow.
  if (read->body.error().status == 404 || read->body.error().kind == ErrorKind::usage) {
    return desired;
  }
  static_cast<void>(view.probe(member, path, 2s));  // Retry the failed read.
  return Unknown{read->body.error()};
}

}  // namespace core
