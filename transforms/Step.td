// The bases of Heddle's schedule ops.

#ifndef HEDDLE_TRANSFORMS_STEP_TD
#define HEDDLE_TRANSFORMS_STEP_TD

include "mlir/Dialect/Transform/IR/TransformDialect.td"
include "mlir/Dialect/Transform/Interfaces/MatchInterfaces.td"
include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

defvar Handle = TransformHandleTypeInterface;
defvar Param = TransformParamTypeInterface;

class HeddleTrait<string name> : NativeOpTrait<name> {
  let cppNamespace = "::heddle";
}

class Step<string mnemonic, list<Trait> traits> : Op<Transform_Dialect, mnemonic,
    traits # [MemoryEffectsOpInterface, DeclareOpInterfaceMethods<TransformOpInterface>]> {
  let cppNamespace = "::heddle";
}

// Looks at the payload, and may stand in a matcher.
class Query<string mnemonic>
    : Step<"heddle." # mnemonic, [NavigationTransformOpTrait, MatchOpInterface]>;

// Rewrites the payload: consumes its handle, and returns fresh ones.
class StructuralStep<string mnemonic> : Step<mnemonic,
    [HeddleTrait<"RewritesPayload">, ReportTrackingListenerFailuresOpTrait]>;

// Records a choice for the lowering. It only reads its handles, since consuming a
// loop's handle would kill every handle inside the loop.
class HardwareStep<string mnemonic>
    : Step<"heddle." # mnemonic, [HeddleTrait<"AddsToPayload">]>;

// The arguments of a step with numbers, each of which may be a param.
defvar Sizes = (ins Variadic<Param>:$dynamic_sizes, DenseI64ArrayAttr:$static_sizes);
defvar SizeList = " custom<DynamicIndexList>($dynamic_sizes, $static_sizes) ";
defvar OneSize = " custom<Size>($dynamic_sizes, $static_sizes) ";

// The end of a step's syntax: its attributes, and the types that may be left out (StepTypes.h).
// It takes the names of all the operands, and of the results, which are handles or params.
class Types<list<string> operands, list<string> resultArguments = []> {
  defvar pairs = !foreach(name, operands, "ref($" # name # "), type($" # name # ")");
  string format = " attr-dict custom<Types>(" # !interleave(pairs # resultArguments, ", ") # ")";
}
class ResultTypes<list<string> operands, string kind, list<string> results> : Types<operands,
    ["\"::heddle::StepTypes::" # kind # "\""] # !foreach(name, results, "type($" # name # ")")>;
class HandleTypes<list<string> operands, list<string> results>
    : ResultTypes<operands, "Handles", results>;
class ParamTypes<list<string> operands, list<string> results>
    : ResultTypes<operands, "Params", results>;

#endif // HEDDLE_TRANSFORMS_STEP_TD
