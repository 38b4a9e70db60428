// All of Heddle's schedule ops.

include "transforms/Queries.td"
include "transforms/StructuralSteps.td"
include "transforms/HardwareSteps.td"
