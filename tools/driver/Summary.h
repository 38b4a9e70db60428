// What `heddle compile` says about the bundle that it has made.

#ifndef HEDDLE_TOOLS_DRIVER_SUMMARY_H
#define HEDDLE_TOOLS_DRIVER_SUMMARY_H

#include "gpu/Outline.h"
#include "runtime/bundle/Manifest.h"

namespace heddle::driver {

/// A line for each kernel, and then one for the workspace, for each variant.
/// `report` is the assembler's, and may be empty.
void printSummary(std::ostream &out, const runtime::Manifest &manifest,
                  const std::map<std::string, KernelOutline> &outlines,
                  const std::string &report);

} // namespace heddle::driver

#endif // HEDDLE_TOOLS_DRIVER_SUMMARY_H
