#include "tests/faults/snapshot.hpp"

#include <algorithm>
#include <cctype>

#include "core/api/condition.hpp"
#include "kubeio/base/text.hpp"

namespace faults {
namespace {

/// Erases each part of the text that matches the mask, in which `#` is any hexadecimal digit.
void erase_matching(std::string& text, std::string_view mask) {
  const auto fits = [](unsigned char letter, unsigned char wanted) {
    return wanted == '#' ? std::isxdigit(letter) != 0 : letter == wanted;
  };
  for (auto at = text.begin();
       (at = std::search(at, text.end(), mask.begin(), mask.end(), fits)) != text.end();) {
    at = text.erase(at, at + std::ssize(mask));
  }
}

/// Removes what differs between two equivalent runs: PEM data, UUIDs and times.
std::string without_volatile_values(std::string text) {
  if (text.starts_with("LS0tLS1CRUdJT")) {  // "-----BEGIN" in base64.
    return "PEM";
  }
  erase_matching(text, "########-####-####-####-############");
  erase_matching(text, "####-##-##T##:##:##");
  return text;
}

Json without_volatile_values(const Json& value) {
  if (value.is_string()) {
    return without_volatile_values(value.text());
  }
  if (!value.is_structured()) {
    return value;
  }
  Json kept;
  for (auto item = value.begin(); item != value.end(); ++item) {
    if (value.is_array()) {
      kept.push_back(without_volatile_values(*item));
      continue;
    }
    const std::string& key = item.key();
    if (key == "resourceVersion" || key == "generation" || key.ends_with("/restarted-for")) {
      continue;
    }
    if (Json inner = without_volatile_values(*item); !inner.is_null()) {
      kept.set(key, key == "karmada-kubeconfig" ? Json("a kubeconfig") : std::move(inner));
    }
  }
  return kept;
}

/// The path to the first value that differs, and both values.
std::string first_difference(const Json& wanted, const Json& now) {
  if (wanted.is_object() && now.is_object()) {
    for (const Json* side : {&wanted, &now}) {
      for (const auto& [key, value] : side->items()) {
        if (wanted[key] != now[key]) {
          return "." + key + first_difference(wanted[key], now[key]);
        }
      }
    }
  }
  constexpr std::size_t k_shown = 200;
  return " is " + kubeio::to_text(now).substr(0, k_shown) + ", not " +
         kubeio::to_text(wanted).substr(0, k_shown);
}

/// Returns the `says` of each entry, by keys that are the same in every run. Asterisks replace the
/// random suffix of a CSR's name, so CSRs are only counted.
std::map<std::string, const Json*> comparable_entries(const FleetSnapshot& snapshot,
                                                      const Words& ignored_keys) {
  constexpr std::size_t k_random_letters = 5;
  std::map<std::string, const Json*> entries;
  for (const auto& entry : snapshot.items()) {
    std::string key = entry.first;
    if (std::any_of(ignored_keys.begin(), ignored_keys.end(),
                    [&](const std::string& start) { return key.starts_with(start); })) {
      continue;
    }
    if (key.find(": CertificateSigningRequest ") != std::string::npos) {
      key.replace(key.size() - k_random_letters, k_random_letters, "*");
      while (entries.contains(key)) {
        key += "*";
      }
    }
    entries[key] = &entry.second["says"];
  }
  return entries;
}

}  // namespace

Json Snapshotter::entry_for(const ResourceType& type, const Object& object) const {
  Json body = object.json();
  body.erase("status");
  if (type == kinds::k_lease || type == kinds::k_csr) {
    body = {{"terminating", object.is_terminating()}};
  } else if (type == kinds::k_cluster) {
    const auto ready = core::find_condition(object, "Ready");
    Json health_taints;
    body["status"]["ready"] = ready ? ready->status : "";
    // The core derives these taints from the Ready condition, so they count as status.
    body["spec"]["taints"].erase_if([&](const Json& taint) {
      const std::string& key = taint["key"].text();
      const bool is_health =
          key == "cluster.karmada.io/not-ready" || key == "cluster.karmada.io/unreachable";
      if (is_health) {
        health_taints.push_back(taint);
      }
      return is_health;
    });
    body["status"]["taints"] = health_taints;
  } else if (const std::string token = type == kinds::k_secret ? object.secret_data("token") : "";
             !token.empty()) {
    body["data"]["token"] = "refused";
    for (const ApiServer* server : m_servers) {
      if (const auto user = server->authenticate({.token = kubeio::Sensitive(token)})) {
        body["data"]["token"] = user->name + " on " + server->name;
      }
    }
  }
  Json entry = {{"uid", object.uid()},
                {"says", without_volatile_values(body)},
                {"data", object.json()["data"]}};
  entry.intern();
  return entry;
}

FleetSnapshot Snapshotter::snapshot() {
  FleetSnapshot snapshot = Json::object();
  for (const ApiServer* server : m_servers) {
    for (const auto& resource : server->store.discovery.resources) {
      const ResourceType& type = resource.type;
      for (const Object& object :
           type == kinds::k_event ? std::vector<Object>() : server->store.list({type})) {
        const std::string key = server->name + ": " + describe(object.ref(type));
        auto& [version, entry] = m_cache[key];
        // A token can be revoked with no write to its Secret.
        if (version != object.meta().resource_version || type == kinds::k_secret) {
          version = object.meta().resource_version;
          entry = entry_for(type, object);
        }
        snapshot.set(key, entry);
      }
    }
  }
  return snapshot;
}

std::string differences(const FleetSnapshot& wanted, const FleetSnapshot& now,
                        const Words& ignored_keys) {
  auto missing = comparable_entries(wanted, ignored_keys);
  Words found;
  for (const auto& [key, says] : comparable_entries(now, ignored_keys)) {
    const auto expected = missing.extract(key);
    if (expected.empty()) {
      found.push_back(key + " is left");
    } else if (*expected.mapped() != *says) {
      found.push_back(key + " " + first_difference(*expected.mapped(), *says));
    }
  }
  for (const auto& [key, says] : missing) {
    found.push_back(key + " is missing");
  }
  return kubeio::first_few(found);
}

}  // namespace faults
