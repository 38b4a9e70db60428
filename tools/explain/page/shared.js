// The view of shared memory: what lies where, and the bank conflicts that the simulator counted.

/**
 * To scale. Below it is what each conflicting access reached.
 * @param {Kernel} kernel
 * @param {Gpu} gpu
 */
function drawSharedMap({ shared, sharedBytes }, { maxSharedBytes }) {
  const width = 680;
  // A little memory would be a sliver of the whole.
  const extent = Math.min(maxSharedBytes, sharedBytes * 1.25);
  const scale = width / extent;
  const slots = shared.buffers.flatMap(({ offset, slots, slotBytes, name }, buffer) => {
    const boxes = Array.from({ length: slots }, (_, slot) =>
      box((offset + slot * slotBytes) * scale, 22, slotBytes * scale, 40, {
        class: "tile",
        fill: colour(buffer),
      }),
    );
    const numbers = boxes.map(
      (_, slot) =>
        slots > 1 &&
        slotBytes * scale > 14 &&
        label((offset + (slot + 0.5) * slotBytes) * scale, 42, slot, "small"),
    );
    return [
      ...boxes,
      ...numbers,
      slots * slotBytes * scale > 7 * name.length && label(offset * scale + 2, 11, name, "start"),
    ];
  });
  // Of a script's own buffers, only what its accesses reached is known.
  const reached = new Map(
    shared.accesses
      .filter(({ buffer }) => buffer < 0)
      .map(({ begin, end }) => [`${begin} ${end}`, [begin, end]]),
  );
  const ranges = [...reached.values()].map(([begin, end], at) =>
    box(begin * scale, 22, (end - begin) * scale, 40, { class: "tile", fill: colour(at) }),
  );
  const conflicts = shared.accesses.filter(({ ways }) => ways > 1);
  return picture(
    "The map of shared memory",
    width,
    92,
    box(0, 22, width, 40, { class: "free" }),
    box(0, 22, sharedBytes * scale, 40, { class: "matrix" }),
    slots,
    ranges,
    conflicts.map(({ begin, end }) =>
      box(begin * scale, 65, (end - begin) * scale, 5, { class: "conflict" }),
    ),
    label(
      0,
      82,
      conflicts.length > 0 ? "0; red marks where accesses conflict" : "0",
      "small faint start",
    ),
    label(sharedBytes * scale, 82, formatBytes(sharedBytes), "small faint end"),
  );
}

/**
 * The banks side by side. Each word that a phase wants is stacked on its bank.
 * @param {SharedAccess} access
 */
function drawSlowestPhase({ banks, bytes, slowestPhase, ways }) {
  /** @type {Map<number, number[]>} */
  const lanesOfWords = new Map();
  for (const [lane, offset] of slowestPhase)
    for (let word = Math.floor(offset / 4); word * 4 < offset + bytes; word++)
      lanesOfWords.set(word, [...(lanesOfWords.get(word) ?? []), lane]);
  const [width, height, margin] = [banks > 32 ? 15 : 20, 17, 50];
  const taken = Array(banks).fill(0);
  const words = [...lanesOfWords].flatMap(([word, lanes]) => {
    const cycle = taken[word % banks]++;
    const [x, y] = [margin + (word % banks) * width, 20 + cycle * height];
    return [
      box(x, y, width - 1, height - 1, cycle > 0 ? { class: "late" } : { fill: colour(0) }),
      label(x + width / 2, y + height / 2, lanes.length > 1 ? "∗" : lanes[0], "small"),
    ];
  });
  return picture(
    "The words that the slowest phase wants from each bank",
    margin + banks * width,
    22 + ways * height,
    label(margin - 6, 9, "bank", "small faint end"),
    taken.map((_, bank) => label(margin + (bank + 0.5) * width, 9, bank, "small faint")),
    box(margin, 20, banks * width - 1, ways * height - 1, { class: "free" }),
    Array.from({ length: ways }, (_, cycle) =>
      label(margin - 6, 20 + (cycle + 0.5) * height, `cycle ${cycle + 1}`, "small faint end"),
    ),
    words,
  );
}

/**
 * @param {Kernel["shared"]} shared
 * @returns {Child[]}
 */
function drawConflicts({ accesses, buffers, interruption }) {
  const caveat = note(
    "The simulator ran the first block on zeros, and counted by the vendor's " +
      "rules. TMA and wgmma do not go through a warp's lanes, and are not counted.",
    interruption && ` It stopped early: ${interruption}.`,
  );
  if (accesses.length === 0) return [note("No access by threads was counted."), caveat];
  /** @param {SharedAccess} access */
  const getName = ({ isWrite, buffer, begin, end }) =>
    (isWrite ? "write " : "read ") +
    (buffers[buffer]?.name ?? `bytes ${formatRange(begin, end - begin)}`);
  const rows = accesses.map((access) => [
    [
      getName(access),
      html(
        "div",
        { class: "faint", title: access.location },
        `${access.op}, ${formatCount(access.bytes, "byte")} a lane`,
      ),
    ],
    formatNumber(access.requests),
    formatNumber(access.cycles),
    formatNumber(access.cycles - access.phases),
    html(
      "span",
      { class: access.ways > 1 ? "tag bad" : "tag good" },
      access.ways > 1 ? `${access.ways}-way` : "none",
    ),
  ]);
  const worst = accesses.reduce(
    (best, { ways }, at) => (ways > accesses[best].ways ? at : best),
    0,
  );
  const frame = html("div", { id: "phase" }, drawSlowestPhase(accesses[worst]));
  const names = accesses.map((access) => `${getName(access)} (${access.op})`);
  return [
    configure(table(["Access", "Requests", "Cycles", "Lost", "Conflict"], rows), {
      id: "accesses",
    }),
    menu("The slowest phase of", names, (at) => fill(frame, drawSlowestPhase(accesses[at])), worst),
    frame,
    note(
      "A number is the lane that wants the word, and ∗ is several " +
        "lanes that share it. Every cycle after the first is lost.",
    ),
    caveat,
  ];
}

/**
 * Each 16-byte chunk where it lies, with its position in its run.
 * @param {SharedBuffer} buffer
 */
function drawSwizzle({ chunks, minor }) {
  const [lineBytes, width, height, margin] = [128, 72, 17, 50];
  const run = minor === 1 ? "row" : "col";
  const lines = Math.floor(Math.max(...chunks.flat()) / lineBytes) + 1;
  const cells = chunks.flatMap((offsets, number) =>
    offsets.flatMap((offset, chunk) => {
      const [x, y] = [
        margin + ((offset % lineBytes) / 16) * width,
        20 + Math.floor(offset / lineBytes) * height,
      ];
      return [
        box(x, y, width - 1, height - 1, { fill: colour(chunk) }),
        label(x + width / 2, y + height / 2, `${run} ${number} · ${chunk}`, "small"),
      ];
    }),
  );
  return picture(
    "Where the chunks of a buffer lie",
    margin + 8 * width,
    22 + lines * height,
    Array.from({ length: 8 }, (_, at) =>
      label(margin + (at + 0.5) * width, 9, `+${16 * at}`, "small faint"),
    ),
    Array.from({ length: lines }, (_, at) =>
      label(margin - 6, 20 + (at + 0.5) * height, at * lineBytes, "small faint end"),
    ),
    cells,
  );
}

/**
 * @param {Kernel} kernel
 * @param {Gpu} gpu
 * @returns {Child[]}
 */
function drawShared(kernel, gpu) {
  if (kernel.sharedBytes === 0) return [note("This kernel uses no shared memory.")];
  const { buffers } = kernel.shared;
  const rows = buffers.map((buffer, at) => [
    [html("span", { class: "swatch", style: `background: ${colour(at)}` }), buffer.name],
    `${formatShape(buffer.shape)} ${buffer.type}`,
    formatNumber(buffer.offset),
    `${buffer.slots} × ${formatBytes(buffer.slotBytes)}`,
    buffer.swizzleBytes ? `${buffer.swizzleBytes} B` : "none",
  ]);
  const parts = [
    html("h2", {}, `${formatBytes(kernel.sharedBytes)} of ${formatBytes(gpu.maxSharedBytes)}`),
    drawSharedMap(kernel, gpu),
    rows.length > 0 &&
      configure(table(["Buffer", "Tile", "Offset", "Slots", "Swizzle"], rows), { id: "buffers" }),
    html("h3", {}, "Bank conflicts", html("span", { class: "tag" }, "simulator")),
    ...drawConflicts(kernel.shared),
  ];
  if (buffers.length === 0) return parts;
  const frame = html("div", {}, drawSwizzle(buffers[0]));
  return [
    ...parts,
    html("h3", {}, "Swizzle"),
    menu(
      "The start of",
      buffers.map(({ name }) => name),
      (at) => fill(frame, drawSwizzle(buffers[at])),
    ),
    frame,
    note(
      "A cell is 16 bytes: its row or column of the tile, then its " +
        "place in that. Cells above one another share four of 32 banks.",
    ),
  ];
}
