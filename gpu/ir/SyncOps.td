// Tile IR: who waits for whom. Passes derive all of these.

#ifndef HEDDLE_GPU_IR_SYNCOPS_TD
#define HEDDLE_GPU_IR_SYNCOPS_TD

include "gpu/ir/TileOps.td"

def Tile_RingOp : Tile_Op<"ring"> {
  let summary = "The slots of some buffers, as a queue from copies to their readers";
  let description = [{
    ```mlir
    %free = tile.acquire %ring          %full = tile.await %ring
    %to = tile.slot %a[%free]           %from = tile.slot %a[%full]
    tile.copy %window to %to            tile.mma %from, ...
    tile.commit %ring                   tile.release %ring
    ```

    Each of the four ops takes the slots in turn, with a cursor of its own. So the
    two sides may be moved apart, in time or onto other warps, without any
    bookkeeping in the loops around them.
  }];
  let arguments = (ins Variadic<Tile_SlotsType>:$buffers, AnyAttr:$engine,
                       DefaultValuedAttr<I64Attr, "0">:$offset);
  let results = (outs Tile_RingType:$result);
  let assemblyFormat = "`(` $engine `)` $buffers attr-dict `:` qualified(type($buffers))";
  let extraClassDeclaration = [{
    int64_t getSlots();
  }];
  let hasVerifier = 1;
}

def Tile_SumsOp : Tile_Op<"sums"> {
  let summary = "Slots of tensor memory, as a queue from a matrix instruction to the threads";
  let description = [{
    It is a ring whose writer is the instruction:

    ```mlir
    %free = tile.acquire %sums                    %full = tile.await %sums
    tile.issue %a, %b into %sums[%free] ...       %tile = tile.collect %sums[%full] ...
    tile.commit %sums                             tile.release %sums
    ```

    A slot has that many `columns`, and the first starts at `first_column`.
  }];
  let arguments = (ins AnyAttr:$instruction, I64Attr:$slots, I64Attr:$columns,
                       DefaultValuedAttr<I64Attr, "0">:$first_column,
                       DefaultValuedAttr<I64Attr, "0">:$offset);
  let results = (outs Tile_RingType:$result);
  let assemblyFormat = "`(` $instruction `)` $slots `of` $columns attr-dict";
}

def Tile_IssueOp : Tile_Op<"issue"> {
  let summary = "Starts a product whose sum is in an acquired slot, from `column` on";
  let description = [{
    Unless it `adds`, it overwrites that sum. The rest is as in `tile.mma`. Outside an issuer's role,
    one of the computing threads speaks for all.
  }];
  let arguments = (ins Tile_SharedType:$a, Tile_SharedType:$b, Tile_RingType:$sums, Index:$slot, I1:$adds,
      Variadic<Tile_Registers>:$scales, I64Attr:$column, UnitAttr:$is_unsigned,
      OptionalAttr<TypeAttr>:$scale_type, UnitAttr:$packed);
  let assemblyFormat = [{
    $a `,` $b `into` $sums `[` $slot `]` `adds` $adds (`scales` `(` $scales^ `:` type($scales) `)`)?
    attr-dict `:` qualified(type($a)) `,` qualified(type($b))
  }];
}

def Tile_CollectOp : Tile_Op<"collect"> {
  let summary = "A sum in an awaited slot, from `column` on, to registers";
  let arguments = (ins Tile_RingType:$sums, Index:$slot, I64Attr:$column);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = "$sums `[` $slot `]` attr-dict `:` type($result)";
}

class Tile_RingStep<string mnemonic, string what> : Tile_Op<mnemonic> {
  let summary = what;
  let arguments = (ins Tile_RingType:$ring);
  let assemblyFormat = "$ring attr-dict";
}

def Tile_AcquireOp : Tile_RingStep<"acquire", "Waits until the next slot is free"> {
  let results = (outs Index:$slot);
}

def Tile_CommitOp : Tile_RingStep<"commit", "Ends the copies into the acquired slot">;

def Tile_AwaitOp : Tile_RingStep<"await", "Waits until the next slot is full"> {
  let results = (outs Index:$slot);
}

def Tile_ReleaseOp : Tile_RingStep<"release", "Frees the oldest slot that is held"> {
  let description = [{
    `after_loads` says that threads have read the slot with loads of their own, and
    not only through an asynchronous instruction. The refill must not pass them.
  }];
  let arguments = (ins Tile_RingType:$ring, UnitAttr:$after_loads);
}

def Tile_SkipOp : Tile_Op<"skip"> {
  let summary = "Passes over slots that another team awaits and releases";
  let arguments = (ins Tile_RingType:$ring, Index:$count);
  let assemblyFormat = "$ring `by` $count attr-dict";
}

class Tile_Signal<string mnemonic, string what> : Tile_Op<mnemonic> {
  let summary = what;
  let assemblyFormat = "attr-dict";
}

class Tile_Turn<string mnemonic, string what> : Tile_Signal<mnemonic, what> {
  let description = [{ The computing threads take turns in groups of `threads`, in order. }];
  let arguments = (ins I64Attr:$threads);
  let assemblyFormat = "$threads attr-dict";
}

def Tile_TakeTurnOp : Tile_Turn<"take_turn", "Waits for the `tile.pass_turn` of the group before">;
def Tile_PassTurnOp : Tile_Turn<"pass_turn", "Lets the next group go on">;

def Tile_AwaitLaunchOp : Tile_Signal<"await_launch",
    "Waits for the kernel before this one to end, and lets the next be launched">;

def Tile_MmaWaitOp : Tile_Op<"mma_wait", [AllTypesMatch<["accumulator", "result"]>]> {
  let summary = "Waits for all but the last `pending` asynchronous `tile.mma`s";
  let description = [{
    The result may be read if none is pending, or if the wait `completes` it: then those that are
    pending came later than its own.
  }];
  let arguments = (ins Tile_Registers:$accumulator, AnyAttr:$instruction, I64Attr:$pending,
                       UnitAttr:$completes);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = [{
    `(` $instruction `)` $accumulator `pending` $pending attr-dict `:` type($accumulator)
  }];
}

def Tile_CopyWaitOp : Tile_Op<"copy_wait"> {
  let summary = "Waits for all but the last `pending` outward `tile.copy`s to finish reading";
  let description = [{
    Only their issuer waits: one thread of the team or, with `in_warp`, of each warp.
    Others learn of it at a barrier.
  }];
  let arguments = (ins AnyAttr:$engine, I64Attr:$pending, UnitAttr:$in_warp);
  let assemblyFormat = "`(` $engine `)` `pending` $pending attr-dict";
}

def Tile_BarrierOp : Tile_Op<"barrier"> {
  let summary = "Orders the computing threads' accesses to shared memory";
  let description = [{
    With `for_async`, it also makes their writes visible to asynchronous readers.
    With `in_warp`, it need order only those within each warp.
  }];
  let arguments = (ins UnitAttr:$for_async, UnitAttr:$in_warp);
  let assemblyFormat = "(`for_async` $for_async^)? (`in_warp` $in_warp^)? attr-dict";
}

def Tile_RolesOp : Tile_Op<"roles", [NoTerminator, SingleBlock]> {
  let summary = "One producer thread runs the first region, the computing threads the second";
  let description = [{
    If there is an `issuer`, one more thread runs it. It starts matrix instructions, and a slot that it
    releases is free once those have ended.
  }];
  let arguments = (ins I64Attr:$producer_registers, I64Attr:$consumer_registers);
  let regions = (region SizedRegion<1>:$producer, SizedRegion<1>:$consumer, MaxSizedRegion<1>:$issuer);
  let assemblyFormat = [{
    `producer` $producer_registers $producer `consumer` $consumer_registers $consumer
    (`issuer` $issuer^)? attr-dict
  }];
}

#endif // HEDDLE_GPU_IR_SYNCOPS_TD
