#include "commands/printers/object_getter.hpp"

#include <map>
#include <utility>

#include "commands/printers/sanitize.hpp"
#include "commands/printers/server_table.hpp"
#include "commands/util/wording.hpp"
#include "core/operations/get/read_objects.hpp"
#include "core/operations/get/watch_objects.hpp"

namespace commands {
namespace {

using FoundObjects = std::vector<core::FoundObject>;

/// Formats objects with one header. For a table of the servers' columns, they must be of one kind.
class FoundPrinter {
 public:
  FoundPrinter(const core::ClusterAccess& access, const core::ObjectRequest& request,
               ObjectPrinter printer, const ColumnOptions& columns)
      : m_access(access),
        m_request(request),
        m_printer(std::move(printer)),
        m_table(columns, request.query.ns.empty()) {}

  Result<std::string> list(const FoundObjects& found) {
    auto objects = prepared(found);
    return m_printer.list(std::move(objects), layout());
  }

  Result<std::string> each(const FoundObjects& found, const std::string& event = "") {
    auto objects = prepared(found);
    return m_printer.each(std::move(objects), layout(), event);
  }

 private:
  [[nodiscard]] Layout layout() const {
    return m_table.layout(m_access.control_plane().server_time());
  }

  ObjectPrinter::Objects prepared(const FoundObjects& found) {
    ObjectPrinter::Objects objects;
    for (const core::FoundObject& one : found) {
      if (m_printer.uses_layout()) {
        objects.push_back(m_table.add(one));
      } else {
        objects.push_back(m_request.has_one_cluster() ? one.object : with_cluster_annotation(one));
      }
    }
    return objects;
  }

  const core::ClusterAccess& m_access;
  const core::ObjectRequest& m_request;
  ObjectPrinter m_printer;
  ServerTable m_table;
};

/// One text for each table or document. The kinds are in karmadactl's order.
std::vector<Result<std::string>> texts_of(const core::ObjectsRead& read,
                                          const core::ClusterAccess& access,
                                          const core::ObjectRequest& request,
                                          const ObjectPrinter& printer) {
  const FoundObjects& found = read.objects;
  ColumnOptions columns = printer.options().columns;
  if (!printer.uses_layout()) {
    const bool names_one = request.kinds.size() == 1 && request.kinds.front().names.size() == 1 &&
                           request.has_one_cluster() && found.size() == 1 &&
                           !(request.query.ns.empty() && found.front().type.namespaced);
    FoundPrinter one(access, request, printer, columns);
    return {names_one ? one.each(found) : one.list(found)};
  }
  std::map<std::pair<std::string, std::string>, FoundObjects> by_kind;
  for (const core::FoundObject& one : found) {
    by_kind[{one.type.group(), one.type.plural}].push_back(one);
  }
  columns.show_kind = columns.show_kind || read.resources.size() > 1;
  std::vector<Result<std::string>> texts;
  for (const auto& entry : by_kind) {
    texts.push_back(FoundPrinter(access, request, printer, columns).list(entry.second));
  }
  return texts;
}

std::string nothing_found_text(const core::ObjectsRead& read, const core::ObjectRequest& request) {
  if (read.clusters == 0) {
    return "No member Clusters found in Karmada control plane";
  }
  return read.is_namespaced && !request.query.ns.empty()
             ? "No resources found in " + request.query.ns + " namespace."
             : "No resources found";
}

}  // namespace

core::Outcome get_objects(Context& context, core::ClusterAccess& access,
                          const core::ObjectRequest& request, const ObjectPrinter& printer) {
  const auto read = core::read_objects(access, request);
  if (!read) {
    return {.errors = {read.error()}};
  }
  core::Outcome outcome{.errors = read->errors};
  for (const Error& warning : read->warnings) {
    outcome.notes.push_back({.cluster = warning.cluster, .reason = warning.cause});
  }
  // An empty List would claim that there are no objects.
  if (read->objects.empty() && (!read->errors.empty() || request.ignore_not_found)) {
    return outcome;
  }
  std::string gap;
  for (const auto& text : texts_of(*read, access, request, printer)) {
    if (text) {
      context.console.print(std::exchange(gap, printer.options().no_headers ? "" : "\n") + *text);
    } else {
      outcome.errors.push_back(text.error());
    }
  }
  if (read->objects.empty() && printer.is_table()) {
    context.console.say(nothing_found_text(*read, request));
  }
  return outcome;
}

core::Outcome get_changes(Context& context, core::ClusterAccess& access,
                          const core::ObjectRequest& request, ObjectPrinter printer,
                          bool watch_only) {
  Console& console = context.console;
  const ColumnOptions columns = printer.options().columns;
  FoundPrinter changes(access, request, std::move(printer), columns);
  core::Outcome outcome;
  const auto print = [&](const FoundObjects& found, const std::string& event) {
    if (const auto text = changes.each(found, event)) {
      console.print(*text);
    } else {
      outcome.errors.push_back(text.error());
    }
  };
  const auto warn = [&](const Error& error) {
    console.say(
        printable_line("warning: " + message_about(error.cluster, error.object, error.cause)));
  };
  const auto errors = core::watch_objects(
      access, request,
      {.print = print,
       .warn = warn,
       .on_resumed =
           [&](const std::string& cluster) { console.say(cluster + ": the watch has resumed"); },
       .is_closed = [&] { return console.is_closed() || !outcome.errors.empty(); },
       .skips_existing = watch_only});
  outcome.errors.insert(outcome.errors.end(), errors.begin(), errors.end());
  return outcome;
}

}  // namespace commands
