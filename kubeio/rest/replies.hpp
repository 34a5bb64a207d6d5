#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kubeio/meta/api.hpp"

// Decodes the bodies of an API server's 2xx replies. The `server` argument names the server in the
// error if a body is not what was expected. Unless `keeps_field_sets` is true, each entry of
// `metadata.managedFields` is reduced to its manager's name.
namespace kubeio::remote {

struct Page {
  std::vector<Object> items;
  std::string version;
  std::string next;  ///< The `continue` token, if there is another page.
  Json columns;      ///< The column definitions, if the reply was a Table.
};

struct WatchEvent {
  enum class Type { changed, deleted, bookmark };

  Type type = Type::changed;
  Object object;
};

[[nodiscard]] Result<Object> decode_object(std::string_view body, const ResourceType& type,
                                           const std::string& server,
                                           bool keeps_field_sets = false);
[[nodiscard]] Result<Page> decode_page(std::string_view body, const ResourceType& type,
                                       const std::string& server, bool keeps_field_sets = false);
/// Decodes one line of a watch. For an `ERROR` event, its Status is returned as the error.
[[nodiscard]] Result<WatchEvent> decode_event(std::string_view line, const ResourceType& type,
                                              const std::string& server,
                                              bool keeps_field_sets = false);
/// Decodes a Table into the objects that meta/table_row.hpp describes. A server that has no Table
/// for the type replies with a list or an object, which is decoded as usual.
[[nodiscard]] Result<Page> decode_table(std::string_view body, const ResourceType& type,
                                        const std::string& server);
/// Replaces the Table in a watch event with its row. Only the first event of a watch has the column
/// definitions, so `columns` keeps them for the later ones.
[[nodiscard]] WatchEvent with_row_of_table(WatchEvent event, const ResourceType& type,
                                           Json& columns);
/// Decodes the reply to a write. Returns nullopt if the write deleted the object, even though
/// servers often reply with the object's last state.
[[nodiscard]] Result<std::optional<Object>> decode_written(std::string_view body, Verb verb,
                                                           const ResourceType& type,
                                                           const std::string& server,
                                                           bool keeps_field_sets = false);
[[nodiscard]] Result<bool> decode_review(std::string_view body, const std::string& server);

/// Splits a stream into lines. A line may span several chunks.
class LineSplitter {
 public:
  /// Returns the lines that this chunk completes, except blank ones.
  [[nodiscard]] std::vector<std::string> feed(std::string_view piece);
  [[nodiscard]] std::size_t unfinished_size() const { return m_unfinished.size(); }

 private:
  std::string m_unfinished;
};

}  // namespace kubeio::remote
