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
function getTitle(kernel) {
  return `${kernel.name}: ${describeWork(kernel)}`;
}

/**
 * When it runs, and how its slowest product is tiled.
 * @param {Variant} variant
 */
function describeVariant({ guards, kernels }) {
  const when = guards.length > 0 ? `if ${guards.join(" and ")}` : "otherwise";
  const products = kernels.filter(({ tiles }) => tiles?.product);
  const tiles = products[findSlowest(products)]?.tiles;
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
    this.kernel = findSlowest(this.kernels);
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

  get kernels() {
    return this.variants[this.variant]?.kernels ?? [];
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
        (kernel, at) => `${at + 1} of ${kernels.length}, ${getTitle(kernel)}`,
      );
      const reason = isReached ? ", to select this variant" : ", though another variant runs there";
      /** @param {number} at */
      const choose = (at) => {
        this.kernel = at;
        this.show(this.view);
      };
      fill(
        rest,
        kernels.length > 1 &&
          configure(menu("Kernel", names, choose, this.kernel), { id: "kernel-menu" }),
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
      this.kernel = findSlowest(this.kernels);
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

  /** The function's summary, above that of the chosen kernel. */
  drawFunction() {
    const below = html("div", { id: "kernel-summary" });
    const draw = () => {
      const kernel = this.kernels[this.kernel];
      const isSlowest = this.kernel === findSlowest(this.kernels);
      fill(
        below,
        html(
          "h3",
          {},
          `Kernel ${this.kernel + 1}, ${kernel.name}`,
          isSlowest && html("span", { class: "tag estimate" }, "slowest by estimate"),
        ),
        drawSummary(kernel, this.report.gpu),
      );
    };
    /** @param {number} at */
    const choose = (at) => {
      this.kernel = at;
      /** @type {HTMLSelectElement} */ (byId("kernel-menu").lastChild).selectedIndex = at;
      draw();
      this.revealKernel();
    };
    draw();
    return [...drawOverview(this.kernels, this.kernel, choose), below];
  }

  revealKernel() {
    const pane = byId("kernels");
    reveal(pane, byId(`kernel-${this.kernel}`), pane.querySelector("thead")?.offsetHeight);
  }

  /** @param {number} view */
  show(view) {
    this.view = view;
    [...byId("tabs").children].forEach((tab, at) =>
      configure(tab, { "aria-selected": at === view, tabindex: at === view ? 0 : -1 }),
    );
    byId("kernel-choice").hidden = view === 0 || byId("kernel-choice").textContent === "";
    const kernel = this.kernels[this.kernel];
    const hasOverview = this.views[view] === "Summary" && this.kernels.length > 1;
    let parts;
    if (view === 0) parts = drawStep(this.script);
    else if (hasOverview) parts = this.drawFunction();
    else if (kernel) parts = KERNEL_VIEWS[view - 1][1](kernel, this.report.gpu);
    else parts = [note("This function needs no kernel.")];
    configure(fill(byId("view"), parts), { "aria-labelledby": `tab-${view}` }).scrollTop = 0;
    if (hasOverview) this.revealKernel();
  }
}

new Page(JSON.parse(byId("report").textContent ?? ""));
