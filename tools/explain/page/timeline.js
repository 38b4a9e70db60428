// Lays the roles' events out in time. The order and the waits are the kernel's. The lengths are
// made up, so that the picture can be read.

/** @typedef {{row: string, kind: string, start: number, end: number, step?: number}} Span */

/** @type {Record<string, number>} */
const LENGTHS = { copy: 1, load: 1, write: 1, mma: 2.4, store: 4, barrier: 0.25 };
/** From asking global memory for a tile to having it. */
const LATENCY = 2.4;

/**
 * @param {Pipeline} pipeline
 * @returns {Span[]} Rows are named "ROLE moves", "ROLE computes" and "RING SLOT".
 */
function layOutInTime({ roles, rings }) {
  /** @type {Span[]} */
  const spans = [];
  /** @type {Record<string, number>[][]} For each turn of a ring, its step and its ops' times. */
  const turns = rings.map(() => []);
  /** @type {number[][]} When each role was given its turn by the other team. */
  const passes = roles.map(() => []);
  const states = roles.map(() => ({
    next: 0,
    time: 0,
    loaded: 0,
    step: 0,
    products: /** @type {number[]} */ ([]),
  }));

  /**
   * When the event can happen, or undefined if another role has yet to get that far.
   * @param {number} role
   * @param {RoleEvent} event
   */
  function findStart(role, { kind, ring, turn, pending }) {
    const { loaded, products } = states[role];
    if (kind === "acquire")
      return turn < rings[ring].slots ? 0 : turns[ring][turn - rings[ring].slots]?.release;
    if (kind === "await") return turns[ring][turn]?.commit;
    if (kind === "take_turn") return passes[role].shift();
    if (kind === "mma_wait") return products[products.length - 1 - pending] ?? 0;
    return kind === "write" ? loaded : 0;
  }

  /**
   * @param {number} role
   * @param {RoleEvent} event
   */
  function perform(role, { kind, ring, turn, step, isAsync, isOfStep }) {
    const state = states[role];
    state.step = kind === "copy" || kind === "load" ? step : state.step;
    if (kind === "acquire" || kind === "await" || kind === "release")
      (turns[ring][turn] ??= {})[kind] = state.time;
    if (kind === "commit")
      Object.assign(turns[ring][turn], { commit: state.time + LATENCY, step: state.step });
    if (kind === "pass_turn")
      passes[role === roles.length - 1 ? role - 1 : role + 1].push(state.time);
    if (!LENGTHS[kind]) return;

    const start = Math.max(
      state.time,
      kind === "mma" ? (state.products[state.products.length - 1] ?? 0) : 0,
    );
    const end = start + LENGTHS[kind];
    const computes = kind === "mma" || kind === "store" || kind === "barrier";
    spans.push({
      row: `${role} ${computes ? "computes" : "moves"}`,
      kind,
      start,
      end,
      step: isOfStep ? state.step : step,
    });
    if (kind === "mma") state.products.push(end);
    if (kind === "load") state.loaded = end + LATENCY;
    if (!isAsync) state.time = end;
  }

  for (let hasMoved = true; hasMoved; ) {
    hasMoved = false;
    states.forEach((state, role) => {
      const event = roles[role].events[state.next];
      const start = event && findStart(role, event);
      if (start === undefined) return;
      state.time = Math.max(state.time, start);
      perform(role, event);
      state.next++;
      hasMoved = true;
    });
  }

  const last = Math.max(0, ...spans.map(({ end }) => end));
  turns.forEach((list, ring) =>
    list.forEach(
      ({ step, acquire = 0, commit = last, await: awaited = last, release = last }, turn) => {
        const row = `${ring} ${turn % rings[ring].slots}`;
        spans.push({ row, kind: "filling", start: acquire, end: Math.min(commit, last), step });
        spans.push({ row, kind: "full", start: commit, end: awaited });
        spans.push({ row, kind: "reading", start: awaited, end: release, step });
      },
    ),
  );
  return spans.filter(({ start, end }) => end > start);
}
