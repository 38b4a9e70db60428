// The report that tools/explain/*.cpp writes and the page reads. Both come from one build, so it is no
// interface. Only the type checker reads this file.

/**
 * @typedef {{file: number, line: number, column: number}} Place
 * @typedef {{message: string, place: ?Place}} Message
 * @typedef {Message & {severity: string, notes: Message[]}} Diagnostic
 * @typedef {[number, number]} Coord Rows, then columns.
 */

/**
 * @typedef {object} Report
 * @property {string} file
 * @property {string} target
 * @property {string} [function]
 * @property {"reading" | "schedule" | "lowering"} [failedIn]
 * @property {{name: string, lines: string[]}[]} files
 * @property {Diagnostic[]} diagnostics
 * @property {Step[]} [steps]
 * @property {string[]} lines Of the payload. Absent without `steps`, as is `payloads`.
 * @property {number[][]} payloads Each version, as positions in `lines`.
 * @property {Variant[]} [variants]
 * @property {Gpu} gpu Absent without `variants`.
 */

/**
 * @typedef {object} Handle
 * @property {string} name
 * @property {boolean} isOperand
 * @property {boolean} isResult
 * @property {number} [count] How many things it holds, if it is alive.
 * @property {{text: string, line: number}[]} [items] The first of them.
 * @property {number} [consumedBy] The step.
 * @property {string} [consumedWith] The handle that the step took, if that was another.
 */

/**
 * @typedef {{op: string, callees: string[], place: ?Place, depth: number}} ScriptOp
 * @typedef {ScriptOp & {tried: number, passed: number, handles: Handle[]}} MatcherStep
 * @typedef {ScriptOp & StepRun} Step
 *
 * @typedef {object} StepRun
 * @property {?number} payloadBefore Null if the page has no room for it.
 * @property {?number} [payloadAfter]
 * @property {Handle[]} before Only the operands, if the step finished.
 * @property {Handle[]} [after] Absent if it did not finish.
 * @property {MatcherStep[]} matchers
 */

/**
 * @typedef {object} Gpu
 * @property {string} name
 * @property {number} multiprocessors
 * @property {boolean} isNvidia
 * @property {number} warpSize
 * @property {number} maxSharedBytes
 */

/**
 * @typedef {object} Variant
 * @property {string[]} guards Those that tell it from the others.
 * @property {[string, number][]} sizes The dynamic sizes that it is shown at.
 * @property {boolean} isWanted Whether they are the user's.
 * @property {boolean} isReached Whether they select it.
 * @property {Kernel[]} kernels
 */

/**
 * @typedef {object} Kernel
 * @property {string} name
 * @property {number} blocks
 * @property {number} threads
 * @property {number} clusterBlocks
 * @property {number} sharedBytes
 * @property {{count: number, spilledBytes: number}} [registers]
 * @property {Estimate} estimate
 * @property {{buffers: SharedBuffer[], accesses: SharedAccess[], interruption: string}} shared
 * @property {boolean} isOwnLaunch Whether it is a script's `gpu.launch`, and has no tile IR.
 * @property {number} tileCount
 * @property {boolean} isPersistent
 * @property {Flow} [flow] Absent without tile IR.
 * @property {?Tiles} tiles
 * @property {Layout[]} layouts
 * @property {?Pipeline} pipeline
 */

/**
 * @typedef {object} Flow
 * @property {string[]} reads
 * @property {string[]} writes
 * @property {boolean} computes Whether it does any elementwise work.
 * @property {boolean} reduces
 * @property {Coord} [reducedShape] Of the largest register tile that threads reduce together.
 */

/**
 * See Estimate.h.
 * @typedef {object} Estimate
 * @property {number} residentBlocks
 * @property {string} limit
 * @property {number} occupancy
 * @property {number} waveTiles
 * @property {number} waves
 * @property {{name: string, microseconds: number, basis: string}[]} bounds
 * @property {number} microseconds
 * @property {string} bottleneck
 * @property {string} remedy
 * @property {string[]} findings
 */

/**
 * @typedef {object} Tiles
 * @property {string} result
 * @property {Coord} size Of the matrix that the tiles cover: see `findTiledSize`.
 * @property {Coord} [resultSize] Absent without tile IR.
 * @property {Coord} shape
 * @property {?Product} product
 * @property {[number, number, number, number, number, number, number[]][]} visits The block, its
 *     turn, the first row and column, the start and end of K, and the batch.
 */

/**
 * @typedef {object} Product
 * @property {string} a
 * @property {string} b
 * @property {string} chained What a second product multiplies this one by, or "".
 * @property {boolean} isImplicit Whether A repeats its buffer's elements, as in a convolution.
 * @property {number} step
 * @property {number} depth
 * @property {number} parts
 */

/**
 * A thread holds the element at its origin plus each offset. A layout that the simulator saw has
 * instead the thread that stored each element, row by row, or -1.
 * @typedef {object} Layout
 * @property {string} name
 * @property {Coord} shape
 * @property {Coord[]} [origins]
 * @property {Coord[]} [offsets]
 * @property {number[]} [holders]
 */

/**
 * @typedef {object} SharedBuffer
 * @property {string} name
 * @property {string} type
 * @property {Coord} shape
 * @property {number} minor
 * @property {number} offset
 * @property {number} slots
 * @property {number} slotBytes
 * @property {number} swizzleBytes
 * @property {number[][]} chunks The offsets of the first runs' 16-byte chunks.
 */

/**
 * See verify/simulator/Banks.h.
 * @typedef {object} SharedAccess
 * @property {string} op
 * @property {string} location
 * @property {number} buffer -1 if it is not known.
 * @property {boolean} isWrite
 * @property {number} bytes
 * @property {number} banks
 * @property {number} begin
 * @property {number} end
 * @property {number} requests
 * @property {number} phases
 * @property {number} cycles
 * @property {number} ways
 * @property {[number, number][]} slowestPhase Each lane, and its offset.
 */

/**
 * @typedef {object} Pipeline
 * @property {string} instruction
 * @property {{engine: string, slots: number, holds: string}[]} rings
 * @property {boolean} hasIssuer Whether one thread multiplies, in place of the consumers.
 * @property {Role[]} roles
 * @property {number} shownSteps
 * @property {number} allSteps
 *
 * @typedef {object} Role
 * @property {boolean} isProducer
 * @property {number} firstWarp
 * @property {number} warps
 * @property {number} [registers] Absent if it keeps those that it was launched with.
 * @property {RoleEvent[]} events
 *
 * @typedef {object} RoleEvent Each kind has only the numbers that apply to it.
 * @property {string} kind
 * @property {number} step
 * @property {number} ring
 * @property {number} turn
 * @property {number} pending
 * @property {boolean} isAsync
 * @property {boolean} isOfStep Whether a write is of the step that was last loaded.
 */
