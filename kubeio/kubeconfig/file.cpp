#include "kubeio/kubeconfig/file.hpp"

#include <fmt/core.h>

#include "kubeio/base/text.hpp"

namespace kubeio::kubeconfig {
namespace {

using Type = Json::Type;

constexpr const char* k_correct_line = "correct that line";
constexpr const char* k_remove_duplicate = "rename or remove one of the two";

std::string dotted(std::string_view path, std::string_view key) {
  return fmt::format("{}{}{}", path, path.empty() || key.empty() ? "" : ".", key);
}

/// Shortens a long name. Each `Field` holds a copy of its parents' names, so long names would cost
/// quadratic memory.
std::string abridged(const std::string& name) {
  constexpr std::size_t k_longest = 300;
  return name.size() > k_longest ? name.substr(0, k_longest) + "..." : name;
}

std::string_view name_of(Type type) {
  switch (type) {
    case Type::object:
      return "a map";
    case Type::array:
      return "a list";
    case Type::string:
      return "a string";
    case Type::boolean:
      return "a boolean";
    default:
      return "a number";
  }
}

/// A field of the kubeconfig document. A value that is missing, null or of the wrong type reads as
/// empty. The first error is stored in `first_error`, so the caller checks only once, at the end.
class Field {
 public:
  Field(const Json& json, Origin origin, std::optional<Error>& first_error)
      : m_json(&json), m_origin(std::move(origin)), m_first_error(&first_error) {}

  [[nodiscard]] const Json& json() const { return *m_json; }
  [[nodiscard]] const Origin& origin() const { return m_origin; }
  [[nodiscard]] bool is_set() const { return !m_json->is_null(); }

  Field operator[](const std::string& key) const {
    static const Json k_null;
    return child(is(Type::object) ? (*m_json)[key] : k_null, key);
  }

  /// Returns this field as the root of an entry. Errors inside the entry start with `label`.
  [[nodiscard]] Field labelled(std::string label) const {
    Field field = *this;
    field.m_origin.label = std::move(label);
    field.m_name.clear();
    return field;
  }

  [[nodiscard]] std::string text() const { return is(Type::string) ? m_json->text() : ""; }
  [[nodiscard]] bool flag() const { return is(Type::boolean) && m_json->flag(); }

  [[nodiscard]] std::vector<Field> items() const {
    std::vector<Field> items;
    for (std::size_t i = 0; is(Type::array) && i < m_json->size(); ++i) {
      items.push_back(child((*m_json)[i], std::to_string(i)));
    }
    return items;
  }

  [[nodiscard]] std::vector<std::string> texts() const {
    std::vector<std::string> texts;
    for (const Field& item : items()) {
      texts.push_back(item.text());
    }
    return texts;
  }

  [[nodiscard]] std::vector<std::string> keys() const {
    std::vector<std::string> keys;
    for (auto entry = m_json->begin(); is(Type::object) && entry != m_json->end(); ++entry) {
      keys.push_back(entry.key());
    }
    return keys;
  }

  void reject(std::string_view cause, Hint next) const {
    if (!*m_first_error) {
      *m_first_error = m_origin.error("", cause, std::move(next));
    }
  }

 private:
  [[nodiscard]] Field child(const Json& json, const std::string& key) const {
    Field field = *this;
    field.m_json = &json;
    field.m_origin.path = dotted(m_origin.path, abridged(key));
    field.m_name = dotted(m_name, abridged(key));
    return field;
  }

  [[nodiscard]] bool is(Type type) const {
    if (is_set() && m_json->type() != type) {
      const bool lacks_quotes = type == Type::string && !m_json->is_structured();
      reject(fmt::format("{} must be {}, but is {}", m_name.empty() ? "it" : m_name, name_of(type),
                         name_of(m_json->type())),
             lacks_quotes ? "put the value in quotes" : k_correct_line);
    }
    return m_json->type() == type;
  }

  const Json* m_json;
  Origin m_origin;
  std::string m_name;  ///< The field's path, relative to its entry.
  std::optional<Error>* m_first_error;
};

PemSource decode_pem(const Field& entry, const std::string& name) {
  const Field data = entry[name + "-data"];
  const auto bytes = decode_base64(data.text());
  if (!bytes) {
    data.reject(
        name + "-data is not base64",
        fmt::format("set it to the output of `base64 -w0 FILE`, or name the file in {}", name));
  }
  return {.field = name, .file = entry[name].text(), .data = Sensitive(bytes.value_or(""))};
}

/// Returns the entry's extensions by name, each as JSON text.
StringMap decode_extensions(const Field& entry) {
  StringMap extensions;
  for (const Field& item : entry["extensions"].items()) {
    const auto name = item["name"].text();
    const Field extension = item["extension"];
    if (!extensions.emplace(name, extension.is_set() ? to_text(extension.json()) : "").second) {
      item["name"].reject(fmt::format(R"(the extension "{}" is defined twice)", abridged(name)),
                          k_remove_duplicate);
    }
  }
  return extensions;
}

Cluster decode_cluster(const Field& entry) {
  Cluster cluster{.origin = entry.origin(),
                  .server = entry["server"].text(),
                  .ca = decode_pem(entry, "certificate-authority"),
                  .insecure = entry["insecure-skip-tls-verify"].flag(),
                  .tls_server_name = entry["tls-server-name"].text(),
                  .proxy_url = entry["proxy-url"].text(),
                  .disable_compression = entry["disable-compression"].flag()};
  cluster.exec_config = decode_extensions(entry)["client.authentication.k8s.io/exec"];
  return cluster;
}

Exec decode_exec(const Field& field) {
  Exec exec{.plugin = {.api_version = field["apiVersion"].text(),
                       .command = field["command"].text(),
                       .args = field["args"].texts(),
                       .install_hint = field["installHint"].text(),
                       .provide_cluster_info = field["provideClusterInfo"].flag()},
            .interactive_mode = field["interactiveMode"].text()};
  for (const Field& item : field["env"].items()) {
    exec.plugin.env.insert_or_assign(item["name"].text(), item["value"].text());
  }
  return exec;
}

AuthProvider decode_provider(const Field& field) {
  const Field config = field["config"];
  StringMap values;
  for (const auto& key : config.keys()) {
    values[key] = config[key].text();
  }
  return {.name = field["name"].text(),
          .oidc = {.issuer = values["idp-issuer-url"],
                   .client_id = values["client-id"],
                   .client_secret = Sensitive(values["client-secret"]),
                   .tokens = {Sensitive(values["id-token"]), Sensitive(values["refresh-token"])}},
          .ca = decode_pem(config, "idp-certificate-authority")};
}

User decode_user(const Field& entry) {
  decode_extensions(entry);
  User user{.origin = entry.origin(),
            .certificate = decode_pem(entry, "client-certificate"),
            .key = decode_pem(entry, "client-key"),
            .token = Sensitive(entry["token"].text()),
            .token_file = entry["tokenFile"].text(),
            .username = entry["username"].text(),
            .password = Sensitive(entry["password"].text()),
            .impersonate = {.user = entry["as"].text(),
                            .uid = entry["as-uid"].text(),
                            .groups = entry["as-groups"].texts()}};
  const Field extra = entry["as-user-extra"];
  for (const auto& key : extra.keys()) {
    user.impersonate.extra[key] = extra[key].texts();
  }
  if (const Field exec = entry["exec"]; exec.is_set()) {
    user.exec = decode_exec(exec);
  }
  if (const Field provider = entry["auth-provider"]; provider.is_set()) {
    user.provider = decode_provider(provider);
  }
  return user;
}

Context decode_context(const Field& entry) {
  decode_extensions(entry);
  return {.origin = entry.origin(),
          .cluster = entry["cluster"].text(),
          .user = entry["user"].text(),
          .ns = entry["namespace"].text()};
}

/// Reads `NOUNs: [{name: NAME, NOUN: ENTRY}]`.
template <class Entry>
std::map<std::string, Entry> decode_list(const Field& root, const std::string& noun,
                                         Entry (*decode_entry)(const Field&)) {
  std::map<std::string, Entry> entries;
  for (const Field& item : root[noun + "s"].items()) {
    const auto name = item["name"].text();
    const auto label = fmt::format(R"({} "{}")", noun, abridged(name));
    if (!entries.emplace(name, decode_entry(item[noun].labelled(label))).second) {
      item["name"].reject(label + " is defined twice", k_remove_duplicate);
    }
  }
  return entries;
}

void check_header(const Field& field, std::string_view name, std::string_view expected) {
  if (const auto text = field.text(); !text.empty() && text != expected) {
    field.reject(fmt::format(R"(its {} is "{}", and a kubeconfig's is "{}")", name, text, expected),
                 k_not_a_kubeconfig);
  }
}

}  // namespace

Error Origin::error(std::string_view field, std::string_view cause, Hint next) const {
  Error error{.kind = ErrorKind::usage,
              .object = file,
              .cause = fmt::format("{}{}{}", label, label.empty() ? "" : ": ", cause),
              .next = std::move(next)};
  for (auto keys = split(dotted(path, field), '.'); lines && !keys.empty(); keys.pop_back()) {
    if (const auto line = lines->find(join(keys, ".")); line != lines->end()) {
      error.object += fmt::format(":{}", line->second);
      break;
    }
  }
  return error;
}

Result<Config> decode(std::string_view text, const std::string& file) {
  const auto lines = std::make_shared<YamlLines>();
  const Origin origin{.file = file, .lines = lines};
  const auto document = parse_yaml(text, *lines);
  if (!document) {
    return fail(origin.error("", document.error().cause,
                             fmt::format("{}, or {}", k_correct_line, k_not_a_kubeconfig)));
  }
  if (!document->is_null() && !document->is_object()) {
    return fail(origin.error(
        "", "it is not a kubeconfig, which is a YAML map of clusters, users and contexts",
        k_not_a_kubeconfig));
  }
  std::optional<Error> first_error;
  const Field root(*document, origin, first_error);
  check_header(root["kind"], "kind", "Config");
  check_header(root["apiVersion"], "apiVersion", "v1");
  // These fields are not used. They are checked because kubectl rejects a file in which they are
  // malformed.
  decode_extensions(root);
  decode_extensions(root["preferences"]);
  static_cast<void>(root["preferences"]["colors"].flag());
  Config config{.origin = origin,
                .current_context = root["current-context"].text(),
                .clusters = decode_list(root, "cluster", decode_cluster),
                .users = decode_list(root, "user", decode_user),
                .contexts = decode_list(root, "context", decode_context)};
  if (first_error) {
    return fail(*first_error);
  }
  return config;
}

}  // namespace kubeio::kubeconfig
