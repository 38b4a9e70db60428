// Reads the report, and keeps what is chosen: a step, a kernel and a view.

/** @type {[string, (kernel: Kernel, gpu: Gpu) => Child[]][]} */
const KERNEL_VIEWS = [
  ["Summary", drawSummary],
  ["Tiles", drawTiles],
  ["Threads", drawThreads],
  ["Shared memory", drawShared],
  ["Pipeline", drawPipeline],
];

/** @param {ScriptPane} script */
function drawDiagnostics(script) {
  /**
   * @param {string} severity
   * @param {Message} message
   */
  const draw = (severity, { message, place }) =>
    html("p", {}, html("b", {}, `${severity}: `), message, " ", place && script.linkTo(place));
  return script.report.diagnostics.map((diagnostic) =>
    html(
      "div",
      { class: `diagnostic ${diagnostic.severity}` },
      draw(diagnostic.severity, diagnostic),
      diagnostic.notes.map((part) => draw("note", part)),
    ),
  );
}

/** @param {Kernel} kernel */
function getTitle({ name, tiles }) {
  if (!tiles) return name;
  const { result, product } = tiles;
  return `${name}, ${product ? `${product.a} × ${product.b} to` : "which writes"} ${result}`;
}

/**
 * The slowest product, else the last kernel.
 * @param {Kernel[]} kernels
 */
function findMainKernel(kernels) {
  const times = kernels.map(
    ({ tiles, estimate }) => (tiles?.product && estimate.bounds[0]?.microseconds) || 0,
  );
  return times.some(Boolean) ? times.indexOf(Math.max(...times)) : kernels.length - 1;
}

/**
 * When it runs, and how its main kernel is tiled.
 * @param {Variant} variant
 */
function describeVariant({ guards, kernels }) {
  const when = guards.length > 0 ? `if ${guards.join(" and ")}` : "otherwise";
  const tiles = kernels[findMainKernel(kernels)]?.tiles;
  if (!tiles?.product) return when;
  const { parts } = tiles.product;
  return `${when}, tiles of ${formatShape(tiles.shape)}${parts > 1 ? ` in ${parts} parts` : ""}`;
}

class Page {
  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.variants = report.variants ?? [];
    this.variant = Math.max(
      0,
      this.variants.findIndex(({ isWanted }) => isWanted),
    );
    this.kernel = findMainKernel(this.variants[this.variant]?.kernels ?? []);
    this.views = ["Step", ...(report.variants ? KERNEL_VIEWS.map(([name]) => name) : [])];
    this.script = new ScriptPane(report, (step) => {
      this.script.choose(step);
      this.show(0);
    });

    const name = report.function === undefined ? report.file : `@${report.function}`;
    const failure = {
      reading: "refused before any step",
      schedule: "failed in a step",
      lowering: "failed in the lowering",
    };
    document.title = makeVisible(`${name} on ${report.target}`);
    fill(byId("title"), name);
    fill(
      byId("subtitle"),
      html("span", { class: "tag" }, report.target),
      report.failedIn && html("span", { class: "tag bad" }, failure[report.failedIn]),
      report.function !== undefined && report.file,
    );
    fill(byId("diagnostics"), drawDiagnostics(this.script));
    this.drawTabs();
    this.drawKernelChoice();

    const { blamed, steps } = this.script;
    const firstChange = steps.findIndex(
      (step, at) =>
        step.payloadBefore !== step.payloadAfter && !(steps[at + 1]?.depth > step.depth),
    );
    byId("views").hidden = steps.length === 0 && !report.variants;
    if (steps.length > 0)
      this.script.choose(
        blamed >= 0 ? blamed : report.failedIn ? steps.length - 1 : Math.max(0, firstChange),
      );
    this.view = report.variants ? 1 : 0;
    this.show(this.view);
  }

  drawTabs() {
    const tabs = this.views.map((name, at) =>
      html(
        "button",
        { id: `tab-${at}`, role: "tab", "aria-controls": "view", click: () => this.show(at) },
        name,
      ),
    );
    fill(byId("tabs"), tabs).addEventListener("keydown", (event) => {
      const to = moveByKey(event, ["ArrowLeft", "ArrowRight"], this.view, tabs.length);
      if (to === undefined) return;
      this.show(to);
      tabs[to].focus();
    });
  }

  drawKernelChoice() {
    const rest = html("span");
    const drawRest = () => {
      const { kernels, sizes, isWanted, isReached } = this.variants[this.variant];
      const names = kernels.map(
        (kernel, at) => `${at + 1} of ${kernels.length}: ${getTitle(kernel)}`,
      );
      const reason = isReached ? ", to select this variant" : ", though another variant runs there";
      /** @param {number} at */
      const choose = (at) => {
        this.kernel = at;
        this.show(this.view);
      };
      fill(
        rest,
        kernels.length > 1 && menu("Kernel", names, choose, this.kernel),
        sizes.length > 0 &&
          html(
            "span",
            { id: "sizes", class: "faint" },
            `Shown at ${sizes.map(([name, size]) => `${name} = ${size}`).join(", ")}${isWanted ? "" : reason}`,
          ),
      );
    };
    /** @param {number} at */
    const choose = (at) => {
      this.variant = at;
      this.kernel = findMainKernel(this.variants[this.variant]?.kernels ?? []);
      drawRest();
      this.show(this.view);
    };
    if (this.variants.length === 0) return;
    const names = this.variants.map(
      (variant, at) => `${at + 1} of ${this.variants.length}: ${describeVariant(variant)}`,
    );
    drawRest();
    fill(
      byId("kernel-choice"),
      names.length > 1 && menu("Variant", names, choose, this.variant),
      rest,
    );
  }

  /** @param {number} view */
  show(view) {
    this.view = view;
    [...byId("tabs").children].forEach((tab, at) =>
      configure(tab, { "aria-selected": at === view, tabindex: at === view ? 0 : -1 }),
    );
    byId("kernel-choice").hidden = view === 0 || byId("kernel-choice").textContent === "";
    const kernel = this.variants[this.variant]?.kernels[this.kernel];
    const parts =
      view === 0
        ? drawStep(this.script)
        : kernel
          ? KERNEL_VIEWS[view - 1][1](kernel, this.report.gpu)
          : [note("This function needs no kernel.")];
    configure(fill(byId("view"), parts), { "aria-labelledby": `tab-${view}` }).scrollTop = 0;
  }
}

new Page(JSON.parse(byId("report").textContent ?? ""));
