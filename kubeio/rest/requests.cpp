#include "kubeio/rest/requests.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "kubeio/base/text.hpp"
#include "kubeio/http/url.hpp"
#include "kubeio/rest/unparsable.hpp"

namespace kubeio::remote {
namespace {

/// Builds a URL path and its query string. If any part is invalid, `into` returns the first error.
class Path {
 public:
  explicit Path(const std::string& api_version) {
    const auto slash = api_version.find('/');
    if (slash == std::string::npos) {
      m_text = "/api";
      add("API version", api_version);
    } else {
      m_text = "/apis";
      add("API group", api_version.substr(0, slash));
      add("API version", api_version.substr(slash + 1));
    }
  }

  Path(const ResourceType& type, const std::string& ns, bool needs_namespace)
      : Path(type.api_version) {
    if (type.namespaced && (needs_namespace || !ns.empty())) {
      m_text += "/namespaces";
      add("namespace", ns);
    }
    add("resource", type.plural);
  }

  void add(const std::string& what, const std::string& segment) {
    if (segment.empty()) {
      refuse("the " + what + " is empty");
    } else if (segment == "." || segment == ".." ||
               segment.find_first_of("/%") != std::string::npos) {
      refuse("\"" + segment + "\" is not a valid " + what);
    }
    m_text += "/" + percent_encode(segment);
  }

  /// An empty value is left out.
  void add_parameter(const std::string& key, const std::string& value) {
    if (!value.empty()) {
      m_text += (m_text.find('?') == std::string::npos ? "?" : "&") + key + "=";
      m_text += percent_encode(value);
    }
  }

  void refuse(const std::string& cause) {
    if (m_refusal.empty()) {
      m_refusal = cause;
    }
  }

  [[nodiscard]] Result<Request> into(Request request) const {
    if (!m_refusal.empty()) {
      return fail_usage(m_refusal);
    }
    request.path = m_text;
    return request;
  }

 private:
  std::string m_text;
  std::string m_refusal;
};

/// What each row of a Table holds. The server's default is the object's metadata.
std::string included_object(const Query& query) {
  return query.as_table && !query.metadata_only ? "Object" : "";
}

Path query_path(const Query& query) {
  std::string fields = query.field_selector;
  if (!query.name.empty()) {
    fields += fields.empty() ? "metadata.name=" : ",metadata.name=";
    for (const char c : query.name) {
      fields += c == '\\' || c == ',' || c == '=' ? std::string{'\\', c} : std::string{c};
    }
  }
  Path path(query.type, query.ns, false);
  path.add_parameter("labelSelector", query.label_selector);
  path.add_parameter("fieldSelector", fields);
  path.add_parameter("includeObject", included_object(query));
  return path;
}

std::string accept_for(const Query& query, const std::string& metadata_kind) {
  const std::string kind = query.as_table ? "Table" : metadata_kind;
  return query.as_table || query.metadata_only
             ? "application/json;as=" + kind + ";g=meta.k8s.io;v=v1,application/json"
             : "application/json";
}

std::string delete_options(const Write& write) {
  Json options;
  options["apiVersion"] = "v1";
  options["kind"] = "DeleteOptions";
  options["propagationPolicy"] = "Background";
  options["preconditions"]["uid"] = write.if_uid;
  if (!write.if_resource_version.empty()) {
    options["preconditions"]["resourceVersion"] = write.if_resource_version;
  }
  if (has(write.body.json(), "gracePeriodSeconds")) {
    options["gracePeriodSeconds"] = integer_at(write.body.json(), "gracePeriodSeconds");
  }
  return to_text(options);
}

/// Returns the body without `managedFields`. The client usually holds only part of that field, and
/// the server keeps its own value when none is sent.
std::string body_of(const Write& write) {
  if (!has(write.body.json(), "metadata.managedFields")) {
    return to_text(write.body.json());
  }
  Json body = write.body.json();
  body["metadata"].erase("managedFields");
  return to_text(body);
}

}  // namespace

Result<Request> get_request(const ObjectRef& ref) {
  Path path(ref.type, ref.ns, true);
  path.add("name", ref.name);
  return path.into({});
}

Result<Request> row_request(const Query& query) {
  Path path(query.type, query.ns, true);
  path.add("name", query.name);
  path.add_parameter("includeObject", included_object(query));
  return path.into({.accept = accept_for(query, "PartialObjectMetadata")});
}

Result<Request> list_request(const Query& query, const std::string& token, int size) {
  Path path = query_path(query);
  path.add_parameter("limit", std::to_string(size));
  path.add_parameter("continue", token);
  path.add_parameter("resourceVersion", query.allows_watch_cache && token.empty() ? "0" : "");
  return path.into({.accept = accept_for(query, "PartialObjectMetadataList")});
}

Result<Request> watch_request(const Query& query, const std::string& version, Duration length) {
  Path path = query_path(query);
  path.add_parameter("watch", "true");
  path.add_parameter("allowWatchBookmarks", "true");
  path.add_parameter("timeoutSeconds", std::to_string(length / std::chrono::seconds(1)));
  path.add_parameter("resourceVersion", version);
  return path.into({.accept = accept_for(query, "PartialObjectMetadata")});
}

Result<Request> write_request(const Write& write) {
  Path path(write.ref.type, write.ref.ns, true);
  if (write.verb != Verb::create || !write.subresource.empty()) {
    path.add("name", write.ref.name);
  }
  if (!write.subresource.empty()) {
    path.add("subresource", write.subresource);
  }
  if (write.verb == Verb::remove) {
    if (write.if_uid.empty()) {
      path.refuse("a removal needs the UID of the object");
    }
    return path.into({.method = "DELETE", .body = delete_options(write)});
  }
  path.add_parameter("dryRun", write.server_dry_run ? "All" : "");
  std::string body = body_of(write);
  if (has_unparsable_value(body)) {
    return fail(
        {.cause = fmt::format("it was not written, because part of it could not be parsed: a value "
                              "nested deeper than {}, or a malformed number or string",
                              k_max_json_depth),
         .next = "correct that value in the object that it was read from"});
  }
  if (write.verb == Verb::patch) {
    return path.into({.method = "PATCH",
                      .content_type = write.body.json().is_array() ? "application/json-patch+json"
                                                                   : "application/merge-patch+json",
                      .body = std::move(body)});
  }
  return path.into(
      {.method = write.verb == Verb::create ? "POST" : "PUT", .body = std::move(body)});
}

Result<Request> fetch_request(const std::string& path) {
  // `%` is rejected because a server would decode `%2e%2e` and `%2f` before it routes the request.
  const auto is_unsafe = [](char c) { return c <= ' ' || c > '~' || c == '#' || c == '%'; };
  const auto segments = split(path.substr(0, path.find('?')), '/');
  if (!path.starts_with('/') || contains(segments, ".") || contains(segments, "..") ||
      std::any_of(path.begin(), path.end(), is_unsafe)) {
    return fail_usage("\"" + path + "\" is not a valid path");
  }
  return Request{.path = path, .accept = "application/json, */*"};
}

Request review_request(const Access& access) {
  Json review;
  review["apiVersion"] = "authorization.k8s.io/v1";
  const Impersonation& who = access.who;
  review["kind"] = who.user.empty() ? "SelfSubjectAccessReview" : "SubjectAccessReview";
  if (!who.user.empty()) {
    review["spec"] = {
        {"user", who.user}, {"uid", who.uid}, {"groups", who.groups}, {"extra", who.extra}};
  }
  Json& attributes = review["spec"]["resourceAttributes"];
  attributes["verb"] = access.verb;
  attributes["group"] = access.ref.type.group();
  attributes["resource"] = access.ref.type.plural;
  attributes["subresource"] = access.subresource;
  attributes["namespace"] = access.ref.ns;
  attributes["name"] = access.ref.name;
  return {.method = "POST",
          .path = std::string("/apis/authorization.k8s.io/v1/") +
                  (who.user.empty() ? "selfsubjectaccessreviews" : "subjectaccessreviews"),
          .body = to_text(review)};
}

Result<std::string> api_path(const std::string& api_version) {
  return Path(api_version).into({}).map([](const Request& request) { return request.path; });
}

}  // namespace kubeio::remote
