// The view of the pipeline's stages, and of the warps' roles.

/** @type {Record<string, string>} */
const SPAN_NAMES = {
  copy: "start a copy",
  load: "load to registers",
  write: "write to shared memory",
  mma: "multiply",
  store: "store the result",
  barrier: "barrier",
  filling: "stage being filled",
  full: "stage full",
  reading: "stage being read",
};

/**
 * @param {Pipeline} pipeline
 * @param {number} role
 */
function getRoleName({ roles, hasIssuer }, role) {
  if (roles.length === 1) return "All warps";
  if (hasIssuer && !roles[role].isProducer) return "Issuer, consumers";
  return roles[role].isProducer ? "Producer" : roles.length > 2 ? `Team ${role - 1}` : "Consumers";
}

/**
 * @param {Pipeline} pipeline
 * @param {Span[]} spans
 */
function drawTimeline(pipeline, spans) {
  const [margin, width, height] = [150, 572, 24];
  const roleRows = [...pipeline.roles.keys()].flatMap((role) =>
    [
      ["moves", "copies"],
      ["computes", pipeline.instruction],
    ].map(([side, work]) => [`${role} ${side}`, `${getRoleName(pipeline, role)}: ${work}`]),
  );
  const slotRows = pipeline.rings.flatMap(({ slots }, ring) =>
    Array.from({ length: slots }, (_, slot) => [
      `${ring} ${slot}`,
      `${pipeline.rings.length > 1 ? `Ring ${ring}, s` : "S"}tage ${slot}`,
    ]),
  );
  const rows = [...roleRows.filter(([key]) => spans.some(({ row }) => row === key)), ...slotRows];
  const scale = width / Math.max(24, ...spans.map(({ end }) => end));
  const shapes = rows.flatMap(([key, name], at) => {
    const y = at * height + (at >= rows.length - slotRows.length ? 12 : 0);
    const bars = spans
      .filter(({ row }) => row === key)
      .flatMap(({ kind, start, end, step }) => {
        const [x, length] = [margin + start * scale, (end - start) * scale];
        return [
          box(x, y + 2, Math.max(length - 1, 1.5), height - 4, { class: `span ${kind}`, rx: 2 }),
          step !== undefined &&
            length > 6 * `${step}`.length &&
            label(x + length / 2 - 0.5, y + height / 2, step, "small"),
        ];
      });
    return [
      label(margin - 8, y + height / 2, name, "end"),
      box(margin, y + 2, width, height - 4, { class: "free" }),
      ...bars,
    ];
  });
  const bottom = rows.length * height + 24;
  return picture(
    "What each role and each stage does, over time",
    margin + width,
    bottom + 10,
    shapes,
    label(margin + width, bottom, "time →", "small faint end"),
  );
}

/**
 * @param {Kernel} kernel
 * @returns {Child[]}
 */
function drawPipeline(kernel) {
  const pipeline = kernel.pipeline;
  if (!pipeline)
    return [
      note(
        kernel.isOwnLaunch
          ? "This kernel is the script's own gpu.launch. " +
              "Heddle has given it no stages and no roles."
          : "This kernel has no product to feed, and all of its warps do the same.",
      ),
    ];
  const { rings, roles, shownSteps, allSteps } = pipeline;
  const spans = layOutInTime(pipeline);
  const rows = roles.map(({ firstWarp, warps, registers, events }, role) => [
    getRoleName(pipeline, role),
    formatRange(firstWarp, warps),
    Object.keys(SPAN_NAMES)
      .filter((kind) => kind !== "barrier" && events.some((event) => event.kind === kind))
      .map((kind) => SPAN_NAMES[kind])
      .join(", ") || "nothing, in this block",
    registers ?? kernel.registers?.count ?? "unknown",
  ]);
  const legend = Object.entries(SPAN_NAMES)
    .filter(([kind]) => spans.some((span) => span.kind === kind))
    .map(([kind, name]) => html("span", {}, html("span", { class: `swatch span ${kind}` }), name));
  const title = rings
    .map(
      ({ slots, holds, engine }) =>
        `${formatCount(slots, "stage")} of ${holds}, filled by ${engine}`,
    )
    .join("; ");
  return [
    html("h2", {}, title || "No asynchronous copies"),
    configure(table(["Role", "Warps", "Work", "Registers"], rows), { id: "roles" }),
    html("h3", {}, "The start of the first block"),
    drawTimeline(pipeline, spans),
    html("div", { class: "legend" }, legend),
    note(
      "A number is a step along K. The order and the waits " +
        "are the kernel's own, but the lengths are not times.",
      pipeline.hasIssuer &&
        " One thread of the producer's warpgroup issues the products," +
          " and the consumers wait only for a tile's finished sum.",
      kernel.tiles?.product?.chained && " The chain's second product counts its own steps.",
      allSteps > shownSteps &&
        ` Each tile is cut to ${shownSteps} of its ${formatNumber(allSteps)} steps.`,
    ),
  ];
}
