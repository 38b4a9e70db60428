// How the runtime reports what a user can put right.

#ifndef HEDDLE_SUPPORT_ERROR_H
#define HEDDLE_SUPPORT_ERROR_H

#include <stdexcept>

namespace heddle::runtime {

/// Refused input, or a device that failed. The message names the cause and, if
/// there is one, a remedy. Any other exception is a fault of Heddle's.
///
/// MLIR is built without exceptions, so none may unwind through its frames.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace heddle::runtime

#endif // HEDDLE_SUPPORT_ERROR_H
