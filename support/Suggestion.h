// The remedy for a name that is not known, as the end of a message.

#ifndef HEDDLE_SUPPORT_SUGGESTION_H
#define HEDDLE_SUPPORT_SUGGESTION_H

#include <span>
#include <string>
#include <string_view>

namespace heddle {

/// The closest of the `known` names, or null if even that is not close.
const std::string *findClose(std::string_view name,
                             std::span<const std::string> known);

/// "; did you mean 'X'?" if one of the `known` names is close, and else
/// nothing.
std::string suggestClose(std::string_view name,
                         std::span<const std::string> known);

/// The same, but with none close it lists them all, if they are few.
std::string suggest(std::string_view name, std::span<const std::string> known);

} // namespace heddle

#endif // HEDDLE_SUPPORT_SUGGESTION_H
