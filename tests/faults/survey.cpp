#include "tests/faults/survey.hpp"

#include <algorithm>
#include <cctype>

#include "core/api/condition.hpp"
#include "kubeio/base/text.hpp"

namespace faults {
namespace {

/// Erases each part of the text that matches the mask, in which `#` is any hexadecimal digit.
void erase_like(std::string& text, std::string_view mask) {
  const auto fits = [](unsigned char letter, unsigned char wanted) {
    return wanted == '#' ? std::isxdigit(letter) != 0 : letter == wanted;
  };
  for (auto at = text.begin();
       (at = std::search(at, text.end(), mask.begin(), mask.end(), fits)) != text.end();) {
    at = text.erase(at, at + std::ssize(mask));
  }
}

/// Removes what differs between two equivalent runs: PEM data, UUIDs and times.
std::string without_accidents(std::string text) {
  if (text.starts_with("LS0tLS1CRUdJT")) {  // "-----BEGIN" in base64.
    return "PEM";
  }
  erase_like(text, "########-####-####-####-############");
  erase_like(text, "####-##-##T##:##:##");
  return text;
}

Json without_accidents(const Json& value) {
  if (value.is_string()) {
    return without_accidents(value.text());
  }
  if (!value.is_structured()) {
    return value;
  }
  Json kept;
  for (auto item = value.begin(); item != value.end(); ++item) {
    if (value.is_array()) {
      kept.push_back(without_accidents(*item));
      continue;
    }
    const std::string& key = item.key();
    if (key == "resourceVersion" || key == "generation" || key.ends_with("/restarted-for")) {
      continue;
    }
    if (Json inner = without_accidents(*item); !inner.is_null()) {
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
std::map<std::string, const Json*> shape_of(const Survey& survey, const Words& uncompared) {
  constexpr std::size_t k_random_letters = 5;
  std::map<std::string, const Json*> shape;
  for (const auto& entry : survey.items()) {
    std::string key = entry.first;
    if (std::any_of(uncompared.begin(), uncompared.end(),
                    [&](const std::string& start) { return key.starts_with(start); })) {
      continue;
    }
    if (key.find(": CertificateSigningRequest ") != std::string::npos) {
      key.replace(key.size() - k_random_letters, k_random_letters, "*");
      while (shape.contains(key)) {
        key += "*";
      }
    }
    shape[key] = &entry.second["says"];
  }
  return shape;
}

}  // namespace

Json Surveyor::entry_for(const ResourceType& type, const Object& object) const {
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
  Json entry = {
      {"uid", object.uid()}, {"says", without_accidents(body)}, {"data", object.json()["data"]}};
  entry.intern();
  return entry;
}

Survey Surveyor::survey() {
  Survey survey = Json::object();
  for (const ApiServer* server : m_servers) {
    for (const auto& resource : server->store.discovery.resources) {
      const ResourceType& type = resource.type;
      for (const Object& object :
           type == kinds::k_event ? std::vector<Object>() : server->store.list({type})) {
        const std::string key = server->name + ": " + describe(object.ref(type));
        auto& [version, entry] = m_known[key];
        // A token can be revoked with no write to its Secret.
        if (version != object.meta().resource_version || type == kinds::k_secret) {
          version = object.meta().resource_version;
          entry = entry_for(type, object);
        }
        survey.set(key, entry);
      }
    }
  }
  return survey;
}

std::string differences(const Survey& wanted, const Survey& now, const Words& uncompared) {
  auto lacking = shape_of(wanted, uncompared);
  Words found;
  for (const auto& [key, says] : shape_of(now, uncompared)) {
    const auto twin = lacking.extract(key);
    if (twin.empty()) {
      found.push_back(key + " is left");
    } else if (*twin.mapped() != *says) {
      found.push_back(key + " " + first_difference(*twin.mapped(), *says));
    }
  }
  for (const auto& [key, says] : lacking) {
    found.push_back(key + " is missing");
  }
  return kubeio::first_few(found);
}

}  // namespace faults
