// Whole files. Each function throws an `Error` with the path and the reason.

#ifndef HEDDLE_SUPPORT_FILE_H
#define HEDDLE_SUPPORT_FILE_H

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

namespace heddle::runtime {

std::string readFile(const std::filesystem::path &path);

/// Gives a file its contents.
using Writer = std::function<void(std::ostream &)>;

/// Files that are written beside their places, and then take them together.
/// Those that they replace pass on their modes, and links to them stay.
///
/// While it lives, a signal that would end the process waits. So an interrupt
/// leaves the old files or the new, and nothing else.
class Drafts {
public:
  /// How the name of a draft starts.
  static constexpr std::string_view kPrefix = ".heddle-draft-";

  Drafts();
  Drafts(const Drafts &) = delete;
  /// Removes what has not been committed.
  ~Drafts();

  /// Also creates those above it.
  void addFolder(const std::filesystem::path &folder);
  /// A pipe or a device has to stay what it is, and is written at once.
  void add(const std::filesystem::path &path, const Writer &write);
  void add(const std::filesystem::path &path, std::string_view contents);
  void commit();

private:
  struct Draft {
    std::filesystem::path path, place;
  };

  std::vector<Draft> drafts;
  /// From the innermost.
  std::vector<std::filesystem::path> newFolders;
};

/// One draft, committed.
void writeFile(const std::filesystem::path &path, std::string_view contents);

/// Also creates those above it. One that exists is left as it is.
void createFolder(const std::filesystem::path &folder);

} // namespace heddle::runtime

#endif // HEDDLE_SUPPORT_FILE_H
