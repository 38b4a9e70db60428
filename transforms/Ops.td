// All of Heddle's schedule ops.

include "transforms/StructuralSteps.td"
include "transforms/HardwareSteps.td"
