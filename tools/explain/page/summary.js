// The view of a kernel's resources, and of what is likely to hold it back.

/**
 * Each figure says where it is from.
 * @param {string} name
 * @param {string} value
 * @param {string} detail
 * @param {string} origin
 */
function card(name, value, detail, origin) {
  return html(
    "div",
    { class: "card", "data-name": name },
    html(
      "div",
      { class: "name" },
      name,
      html("span", { class: origin === "estimate" ? "tag estimate" : "tag" }, origin),
    ),
    html("div", { class: "figure" }, value),
    html("div", { class: "faint" }, detail),
  );
}

/**
 * @param {Kernel} kernel
 * @param {Gpu} gpu
 */
function drawCards(kernel, gpu) {
  const { estimate, registers, shared } = kernel;
  const spills = registers?.spilledBytes
    ? `and ${registers.spilledBytes} bytes spilled`
    : "with no spills";
  const limits = kernel.pipeline?.roles.flatMap((role) => role.registers ?? []) ?? [];
  const split = limits.length > 0 ? `; the roles take ${[...new Set(limits)].join(" and ")}` : "";
  const clusters = kernel.clusterBlocks > 1 ? `, in clusters of ${kernel.clusterBlocks}` : "";
  const resident =
    `${formatCount(estimate.residentBlocks, "block")} on a multiprocessor, ` +
    `limited by ${estimate.limit}`;
  const work = kernel.isPersistent
    ? formatCount(kernel.tileCount, "tile")
    : formatCount(kernel.blocks, "block");
  const ways = Math.max(0, ...shared.accesses.map((access) => access.ways));
  const conflicts = shared.accesses.reduce((sum, access) => sum + access.cycles - access.phases, 0);
  return html(
    "div",
    { class: "cards" },
    card(
      "Grid",
      formatCount(kernel.blocks, "block"),
      `of ${kernel.threads} threads${clusters}${kernel.isPersistent ? ", persistent" : ""}`,
      "compiler",
    ),
    registers
      ? card(
          "Registers",
          `${registers.count}`,
          `for each thread, ${spills}${split}`,
          gpu.isNvidia ? "ptxas" : "LLVM",
        )
      : card(
          "Registers",
          "unknown",
          "ptxas was not found; set CUDA_HOME to a CUDA toolkit",
          "ptxas",
        ),
    card(
      "Shared memory",
      formatBytes(kernel.sharedBytes),
      `${formatNumber(kernel.sharedBytes)} of ${formatNumber(gpu.maxSharedBytes)} bytes`,
      "compiler",
    ),
    card(
      "Occupancy",
      `${registers ? "" : "≤ "}${Math.round(100 * estimate.occupancy)}%`,
      resident,
      "estimate",
    ),
    card(
      "Waves",
      formatNumber(estimate.waves),
      `${work}, up to ${formatNumber(estimate.waveTiles)} at once`,
      "estimate",
    ),
    card(
      "Bank conflicts",
      ways > 1 ? `${ways}-way` : ways === 1 ? "none" : "–",
      ways === 0
        ? "no access by threads was counted"
        : `${formatCount(conflicts, "cycle")} lost in the ` +
            `${shared.interruption ? "start of the " : ""}first block`,
      "simulator",
    ),
  );
}

/** @param {Estimate["bounds"]} bounds */
function drawBounds(bounds) {
  const rows = bounds.map(({ name, microseconds, basis }) => [
    [name, html("div", { class: "faint" }, basis)],
    html("div", {
      class: "meter",
      style: `width: ${(100 * microseconds) / bounds[0].microseconds}%`,
    }),
    `≈ ${formatNumber(microseconds)} µs`,
  ]);
  return configure(table(["Part", "", "Estimate"], rows), { id: "bounds" });
}

/**
 * @param {Kernel} kernel
 * @param {Gpu} gpu
 * @returns {Child[]}
 */
function drawSummary(kernel, gpu) {
  const { bottleneck, remedy, findings, bounds } = kernel.estimate;
  const verdict = card("Likely bottleneck", bottleneck || "unknown", remedy, "estimate");
  verdict.classList.add("verdict");
  if (findings.length > 0)
    verdict.append(
      html(
        "ul",
        {},
        findings.map((finding) => html("li", {}, finding)),
      ),
    );
  return [
    verdict,
    drawCards(kernel, gpu),
    bounds.length > 0 &&
      html(
        "h3",
        {},
        "The time that each part alone would need",
        html("span", { class: "tag estimate" }, "estimate"),
      ),
    bounds.length > 0 && drawBounds(bounds),
    kernel.shared.interruption &&
      note("The simulator stopped early, so shared memory needs longer than is shown."),
    kernel.isOwnLaunch &&
      note(
        "This kernel is the script's own gpu.launch, so " +
          "its arithmetic and its loads are not counted.",
      ),
    note(
      `Estimates are for the ${gpu.name} with ${gpu.multiprocessors} ` +
        "multiprocessors, at its peak rates. Nothing here was measured: ",
      html("code", {}, "heddle bench"),
      " does that.",
    ),
  ];
}
