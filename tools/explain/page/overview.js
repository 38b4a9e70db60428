// The summary of a function: its kernels, and which of them is likely to take longest.

/**
 * The position of the kernel with the longest estimate, or -1 if there are no kernels. Of those
 * that all take a launch's time, it is the one with the most to do.
 * @param {Kernel[]} kernels
 */
function findSlowest(kernels) {
  const times = kernels.map(({ estimate }) =>
    estimate.microseconds > 0 ? (estimate.bounds[0]?.microseconds ?? 0) : -1,
  );
  return times.indexOf(Math.max(...times));
}

/**
 * What kind of work a kernel does, and on which buffers.
 * @param {Kernel} kernel
 */
function describeWork({ flow, tiles }) {
  if (!flow) return "The script's own gpu.launch";
  const [reads, writes] = [flow.reads.join(", "), flow.writes.join(", ")];
  const to = writes && ` to ${writes}`;
  if (tiles?.product) {
    const { a, b, chained, isImplicit } = tiles.product;
    const [left, right] = [a, b].map((names) => (names.includes(", ") ? `(${names})` : names));
    const kind = chained ? "Chain" : isImplicit ? "Implicit GEMM" : "Product";
    const rest = `${chained && ` × ${chained}`}${flow.reduces ? ", with a reduction," : ""}`;
    return `${kind} ${left} × ${right}${rest}${to}`;
  }
  if (!tiles) return "No tile at these sizes";
  if (!reads) return `Fill of ${writes}`;
  const kind = flow.reduces ? "Reduction of" : flow.computes ? "Elementwise on" : "Copy of";
  return `${kind} ${reads}${to}`;
}

/** @param {number} share */
function formatShare(share) {
  return share > 0 && share < 0.01 ? "< 1%" : `${Math.round(100 * share)}%`;
}

/**
 * A table with a row for each kernel. Like the list of steps, it is one stop for Tab.
 * @param {Kernel[]} kernels
 * @param {number} chosen
 * @param {(position: number) => void} choose
 * @returns {Child[]}
 */
function drawOverview(kernels, chosen, choose) {
  const total = kernels.reduce((sum, { estimate }) => sum + estimate.microseconds, 0);
  const slowest = findSlowest(kernels);
  const cells = kernels.map((kernel, at) => {
    const { microseconds, bottleneck } = kernel.estimate;
    const length = microseconds && (100 * microseconds) / kernels[slowest].estimate.microseconds;
    return [
      at + 1,
      describeWork(kernel),
      `≈ ${formatNumber(microseconds)} µs`,
      formatShare(microseconds && microseconds / total),
      html("div", { class: "meter", style: `width: ${length}%` }),
      bottleneck || "unknown",
    ];
  });
  const frame = table(["", "Kernel", "Estimate", "Share", "", "Likely bottleneck"], cells);
  const rows = [...frame.querySelectorAll("tbody tr")];
  const grid = configure(frame.children[0], {
    role: "grid",
    tabindex: 0,
    "aria-label": "The function's kernels; arrow keys choose one",
    keydown: (event) => {
      const to = moveByKey(event, ["ArrowUp", "ArrowDown"], chosen, rows.length);
      if (to !== undefined) pick(to);
    },
  });
  /** @param {number} position */
  const mark = (position) => {
    chosen = position;
    rows.forEach((row, at) => configure(row, { "aria-selected": at === chosen }));
    configure(grid, { "aria-activedescendant": `kernel-${chosen}` });
  };
  /** @param {number} position */
  const pick = (position) => {
    mark(position);
    choose(position);
  };
  rows.forEach((row, at) => configure(row, { id: `kernel-${at}`, click: () => pick(at) }));
  mark(chosen);
  return [
    html(
      "h2",
      {},
      `${formatCount(kernels.length, "kernel")}, ≈ ${formatNumber(total)} µs in all`,
      html("span", { class: "tag estimate" }, "estimate"),
    ),
    note(
      "In launch order. A kernel's estimate is what its slowest part needs at its peak rate, " +
        "and at least a launch. Nothing was measured.",
    ),
    configure(frame, { id: "kernels" }),
  ];
}
