#include "kubeio/rest/replies.hpp"

#include <utility>

#include "kubeio/base/text.hpp"
#include "kubeio/http/managed_fields.hpp"
#include "kubeio/http/status.hpp"
#include "kubeio/meta/table_row.hpp"
#include "kubeio/rest/unparsable.hpp"

namespace kubeio::remote {
namespace {

Result<Json> parse_body(std::string_view body, Nesting nesting, bool keeps_field_sets) {
  return keeps_field_sets ? parse_reply(body) : parse_reply(without_field_sets(body, nesting));
}

/// Fills in `apiVersion` and `kind`. The items of a built-in list have no kind, and those of a
/// metadata-only query have the kind PartialObjectMetadata.
Object with_type(Json json, const ResourceType& type) {
  if (const std::string kind = text_at(json, "kind");
      kind.empty() || kind == "PartialObjectMetadata") {
    json["apiVersion"] = type.api_version;
    json["kind"] = type.kind;
    json.intern();
  }
  return Object(std::move(json));
}

bool is_object(const Json& json) {
  return at(json, "metadata").is_object() && text_at(json, "kind") != "Status";
}

/// Whether a finalizer or a grace period keeps a deleted object in existence.
bool is_deletion_blocked(const Object& object, const ResourceType& type) {
  return !object.meta().finalizers.empty() ||
         integer_at(object.json(), "metadata.deletionGracePeriodSeconds") > 0 ||
         (type.api_version == "v1" && type.plural == "namespaces" &&
          !items_at(object.json(), "spec.finalizers").empty());
}

/// The group is checked because a custom resource's kind may be Table too.
bool is_table(const Json& json) {
  return text_at(json, "kind") == "Table" &&
         text_at(json, "apiVersion").starts_with("meta.k8s.io/");
}

Object object_of_row(const Json& row, const Json& columns, const ResourceType& type) {
  Json object = at(row, "object");
  if (!is_object(object)) {  // An aggregated API server may leave the object out.
    const auto cells = items_at(row, "cells");
    object = Json::object();
    object["metadata"]["name"] = cells.empty() ? "" : cells.front()->text();
  }
  object["apiVersion"] = type.api_version;
  object["kind"] = type.kind;
  return Object(with_table_row(std::move(object), columns, at(row, "cells")));
}

}  // namespace

Result<Object> decode_object(std::string_view body, const ResourceType& type,
                             const std::string& server, bool keeps_field_sets) {
  auto json = parse_body(body, Nesting::object, keeps_field_sets);
  if (!json || !is_object(*json)) {
    return fail(unexpected_reply("a Kubernetes object", server));
  }
  return with_type(std::move(*json), type);
}

Result<Page> decode_page(std::string_view body, const ResourceType& type, const std::string& server,
                         bool keeps_field_sets) {
  auto json = parse_body(body, Nesting::list, keeps_field_sets);
  if (!json || !json->contains("items") || !((*json)["items"].is_array() || !has(*json, "items"))) {
    return fail(unexpected_reply("a list", server));
  }
  Page page{.version = text_at(*json, "metadata.resourceVersion"),
            .next = text_at(*json, "metadata.continue")};
  for (Json& item : (*json)["items"]) {
    if (!is_object(item)) {
      return fail(unexpected_reply("a list of Kubernetes objects", server));
    }
    page.items.push_back(with_type(std::move(item), type));
  }
  return page;
}

Result<WatchEvent> decode_event(std::string_view line, const ResourceType& type,
                                const std::string& server, bool keeps_field_sets) {
  auto json = parse_body(line, Nesting::event, keeps_field_sets);
  const std::string name = json ? text_at(*json, "type") : "";
  if (name == "ERROR") {
    const auto code = static_cast<int>(integer_at(*json, "object.code", 500));
    return fail(error_of_status(code, at(*json, "object"), server));
  }
  if (!contains({"ADDED", "MODIFIED", "DELETED", "BOOKMARK"}, name) ||
      !is_object(at(*json, "object"))) {
    return fail(unexpected_reply("a watch event", server));
  }
  WatchEvent event{.object = with_type(std::move((*json)["object"]), type)};
  if (name == "DELETED") {
    event.type = WatchEvent::Type::deleted;
  } else if (name == "BOOKMARK") {
    event.type = WatchEvent::Type::bookmark;
  }
  return event;
}

Result<Page> decode_table(std::string_view body, const ResourceType& type,
                          const std::string& server) {
  const Json json = parse_body(body, Nesting::table, false).value_or(Json());
  if (!is_table(json)) {
    return text_at(json, "metadata.name").empty() ? decode_page(body, type, server)
                                                  : Page{.items = {with_type(json, type)}};
  }
  Page page{.version = text_at(json, "metadata.resourceVersion"),
            .next = text_at(json, "metadata.continue"),
            .columns = at(json, "columnDefinitions")};
  for (const Json* row : items_at(json, "rows")) {
    page.items.push_back(object_of_row(*row, page.columns, type));
  }
  return page;
}

WatchEvent with_row_of_table(WatchEvent event, const ResourceType& type, Json& columns) {
  const Json table = event.object.json();
  if (!is_table(table)) {
    return event;
  }
  if (const Json& defined = at(table, "columnDefinitions"); !defined.empty()) {
    columns = defined;
  }
  if (const auto rows = items_at(table, "rows"); rows.empty()) {
    event.type = WatchEvent::Type::bookmark;
  } else if (event.type != WatchEvent::Type::bookmark) {
    event.object = object_of_row(*rows.front(), columns, type);
  }
  return event;
}

Result<std::optional<Object>> decode_written(std::string_view body, Verb verb,
                                             const ResourceType& type, const std::string& server,
                                             bool keeps_field_sets) {
  auto json = parse_body(body, Nesting::object, keeps_field_sets);
  if (json && text_at(*json, "kind") == "Status" && text_at(*json, "status") == "Success") {
    return std::nullopt;
  }
  if (!json || !is_object(*json)) {
    return fail(unexpected_reply("a Kubernetes object", server));
  }
  Object object = with_type(std::move(*json), type);
  if ((verb == Verb::remove || object.is_terminating()) && !is_deletion_blocked(object, type)) {
    return std::nullopt;
  }
  return object;
}

Result<bool> decode_review(std::string_view body, const std::string& server) {
  const auto json = parse_json(body);
  if (!json || !has(*json, "status")) {
    return fail(unexpected_reply("an access review", server));
  }
  return flag_at(*json, "status.allowed");
}

std::vector<std::string> LineSplitter::feed(std::string_view piece) {
  std::vector<std::string> lines;
  for (auto end = piece.find('\n'); end != std::string_view::npos; end = piece.find('\n')) {
    std::string line = std::exchange(m_unfinished, {});
    line += piece.substr(0, end);
    piece.remove_prefix(end + 1);
    if (!trim(line).empty()) {
      lines.push_back(std::move(line));
    }
  }
  m_unfinished += piece;
  return lines;
}

}  // namespace kubeio::remote
