// The page: the files in page/, and a report for them to show.

#ifndef HEDDLE_TOOLS_EXPLAIN_PAGE_H
#define HEDDLE_TOOLS_EXPLAIN_PAGE_H

#include <string>

namespace heddle::explain {

/// One HTML file that needs no other. `report` is the JSON that page/types.js
/// describes. Nothing in it can end its element, or be taken for markup.
std::string makePage(std::string_view report);

} // namespace heddle::explain

#endif // HEDDLE_TOOLS_EXPLAIN_PAGE_H
