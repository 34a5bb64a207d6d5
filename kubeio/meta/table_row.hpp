#pragma once

#include <vector>

#include "kubeio/meta/object.hpp"

// The result of a `Query` with `as_table`: one object for each row of the server's Table. Each
// object carries its row's cells and the Table's column definitions, so that objects from several
// pages, events and servers can be printed together. With `Query::metadata_only`, the object has
// nothing else but its metadata.
//
// `Api::list` reads a row of one named object with a `get`, so permission to get it is enough.
namespace kubeio {

[[nodiscard]] inline Json with_table_row(Json object, const Json& columns, const Json& cells) {
  object["$columns"] = columns;
  object["$cells"] = cells;
  return object;
}

/// The Table's `columnDefinitions`. Empty if the server cannot print this type as a Table.
[[nodiscard]] inline std::vector<const Json*> table_columns(const Object& row) {
  return items_at(row.json(), "$columns");
}

[[nodiscard]] inline std::vector<const Json*> table_cells(const Object& row) {
  return items_at(row.json(), "$cells");
}

}  // namespace kubeio
