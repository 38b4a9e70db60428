// The left side: the steps that ran, and the file that the chosen one is in.

/**
 * @param {?Place} place
 * @param {?Place} other
 */
function isSamePlace(place, other) {
  return (
    !!place &&
    place.file === other?.file &&
    place.line === other.line &&
    place.column === other.column
  );
}

/**
 * What a parameter holds, if that is one integer.
 * @param {Handle} [handle]
 */
function getNumber(handle) {
  return handle?.count === 1 ? handle.items?.[0].text.match(/^-?\d+(?= : )/)?.[0] : undefined;
}

/**
 * For each step, the functions that its operands are in, if the payload has several.
 * @param {Report} report
 */
function findFunctions({ steps = [], lines = [], payloads = [] }) {
  const names = lines.map((line) => line.match(/^\s*func\.func [^@]*(@[^(]+)/)?.[1]);
  const heads = payloads.map((version) =>
    version.flatMap((line, at) => (names[line] ? [{ name: names[line] ?? "", at }] : [])),
  );
  return steps.map(({ before, payloadBefore }) => {
    const all = payloadBefore === null ? [] : heads[payloadBefore];
    const items = before.flatMap((handle) => (handle.isOperand ? (handle.items ?? []) : []));
    const found = items.flatMap(({ line }) => all.filter(({ at }) => at < line).slice(-1));
    return all.length > 1 ? [...new Set(found.map(({ name }) => name))] : [];
  });
}

class ScriptPane {
  /**
   * @param {Report} report
   * @param {(step: number) => void} onChoice
   */
  constructor(report, onChoice) {
    this.report = report;
    this.steps = report.steps ?? [];
    this.onChoice = onChoice;
    this.chosen = -1;
    this.error = report.diagnostics.find((diagnostic) => diagnostic.severity === "error");
    this.idle = this.findIdleSteps();
    this.functions = findFunctions(report);
    this.blamed = this.findBlamedStep();
    if (this.blamed >= 0) this.idle[this.blamed] = false;

    const idleCount = this.idle.filter(Boolean).length;
    this.showsIdle = html("input", { type: "checkbox", change: () => this.drawSteps() });
    if (idleCount > 0)
      fill(
        byId("idle-switch"),
        html("label", {}, this.showsIdle, `Show ${idleCount} with nothing to work on`),
      );
    const names = [...new Set(this.functions.filter(({ length }) => length === 1).flat())];
    /** Steps that work in other functions alone are left out. */
    this.only = "";
    /** @param {number} at */
    const keepOnly = (at) => {
      this.only = names[at - 1] ?? "";
      this.drawSteps();
      const first = this.listSteps().find((step) => `${this.functions[step]}` === this.only);
      if (at > 0 && first !== undefined) onChoice(first);
    };
    if (names.length > 1)
      fill(byId("function-choice"), menu("in", ["every function", ...names], keepOnly));
    byId("steps").addEventListener("keydown", (event) => {
      const listed = this.listSteps();
      const to = moveByKey(
        event,
        ["ArrowUp", "ArrowDown"],
        listed.indexOf(this.chosen),
        listed.length,
      );
      if (to !== undefined) onChoice(listed[to]);
      else if (event.key === "Enter" && this.chosen >= 0) onChoice(this.chosen);
    });
    this.drawSteps();
    this.showSource(this.error?.place ?? null);
  }

  /** A rule that matched nothing hands empty handles to its steps, and to theirs. */
  findIdleSteps() {
    /** @type {boolean[]} */
    const byDepth = [];
    return this.steps.map((step) => {
      const givesNothing = step.after?.every((handle) => !handle.isResult || handle.count === 0);
      const isIdle =
        step.before.some((handle) => handle.count === 0) &&
        step.payloadBefore === step.payloadAfter;
      return (byDepth[step.depth] = !!byDepth[step.depth - 1] || (isIdle && !!givesNothing));
    });
  }

  /** The step that the first error is about, or -1. */
  findBlamedStep() {
    if (!this.error) return -1;
    const found = [this.error, ...this.error.notes].map(({ place }) => this.findStepAt(place));
    return (
      found.find((step) => step >= 0) ??
      (this.report.failedIn === "schedule" ? this.steps.length - 1 : -1)
    );
  }

  /**
   * Of those that ran there, the last one that had work or did not finish, or -1.
   * @param {?Place} place
   */
  findStepAt(place) {
    return this.steps
      .map((step, at) => (!this.idle[at] || !step.after) && isSamePlace(place, step.place))
      .lastIndexOf(true);
  }

  listSteps() {
    return [...this.steps.keys()].filter(
      (at) => (this.showsIdle.checked || !this.idle[at]) && !this.isElsewhere(at),
    );
  }

  /** @param {number} at */
  isElsewhere(at) {
    const functions = this.functions[at];
    return this.only !== "" && functions.length === 1 && functions[0] !== this.only;
  }

  /** @param {Place} place */
  formatPlace(place) {
    return `${this.report.files[place.file].name}:${place.line}:${place.column}`;
  }

  /**
   * The text of the op at a place, which goes on until its types, its region or the next op.
   * @param {Place} place
   */
  readOp({ file, line, column }) {
    const mostLines = 8;
    const [first = "", ...rest] = this.report.files[file].lines.slice(line - 1, line + mostLines);
    let text = first.slice(column - 1);
    for (const next of rest) {
      if (/ : | -> |[{}]$|\/\//.test(text) || /transform\.|\/\/|^\s*}/.test(next)) break;
      text += ` ${next.trim()}`;
    }
    return text;
  }

  /**
   * A step's short name, and its arguments as they were written: without the types, and with the
   * number that each parameter held.
   * @param {ScriptOp} step
   * @param {Handle[]} operands
   */
  describe({ op, callees, place }, operands) {
    const written = place && this.readOp(place).match(/^"?([\w.]+)"?(.*?)(?: : .*| -> .*| \{|)$/);
    const words = written
      ? written[2].replace(/ failures\(\w+\)/, "").replace(/\[ ?\[.{40,}\] ?\]/, "[…]")
      : callees.map((name) => `@${name}`).join(", ");
    const name = (op || written?.[1] || "step").replace(/^transform\.(heddle\.)?/, "");
    const filled = words.trim().replace(/%[\w$.#-]+/g, (handle) => {
      return getNumber(operands.find((operand) => operand.name === handle)) ?? handle;
    });
    return [html("b", {}, name), " ", html("span", { class: "arguments" }, filled)];
  }

  drawSteps() {
    let lastFunction = "";
    const items = this.listSteps().map((at) => {
      const step = this.steps[at];
      const found = step.after?.some((handle) => handle.isResult && handle.count);
      const [style, remark] =
        at === this.blamed
          ? ["failed", "error"]
          : !step.after
            ? ["unfinished", "unfinished"]
            : step.payloadBefore !== step.payloadAfter
              ? ["changed", ""]
              : step.op.endsWith("collect_matching") && !found
                ? ["idle", "no match"]
                : [this.idle[at] ? "idle" : "", ""];
      // Each turn of a loop over variants starts with the name of its own.
      const name = this.functions[at].length === 1 && !this.idle[at] ? this.functions[at][0] : "";
      const isNew = name !== "" && name !== lastFunction;
      lastFunction = name || lastFunction;
      return html(
        "li",
        {
          id: `step-${at}`,
          role: "option",
          class: style,
          style: `--depth: ${step.depth}`,
          click: () => this.onChoice(at),
        },
        html("span", { class: "number" }, at + 1),
        html("span", { class: "what" }, this.describe(step, step.before)),
        isNew && html("span", { class: "symbol" }, name),
        remark && html("span", { class: "remark" }, remark),
      );
    });
    fill(byId("steps"), items.length > 0 ? items : html("li", { class: "note" }, "No step ran."));
    this.markChoice();
  }

  markChoice() {
    const list = byId("steps");
    const id = `step-${this.chosen}`;
    for (const item of list.querySelectorAll("[role=option]"))
      item.setAttribute("aria-selected", `${item.id === id}`);
    list.setAttribute("aria-activedescendant", this.chosen < 0 ? "" : id);
    reveal(list, document.getElementById(id));
  }

  /** @param {number} at */
  choose(at) {
    this.chosen = at;
    if (!this.listSteps().includes(at)) {
      this.showsIdle.checked ||= this.idle[at];
      if (this.isElsewhere(at)) {
        this.only = "";
        for (const list of byId("function-choice").querySelectorAll("select")) list.selectedIndex = 0;
      }
      this.drawSteps();
    }
    this.markChoice();
    this.showSource(this.steps[at].place);
  }

  /**
   * A click on a line that ran chooses its step, and further clicks its later runs.
   * @param {?Place} place
   */
  showSource(place) {
    const reach = 500;
    const pane = byId("source");
    const file = place && this.report.files[place.file];
    fill(byId("file-name"), file?.name ?? "Script");
    if (!place || !file?.lines.length) return void fill(pane, note("There is no text to show."));

    const first = Math.max(0, Math.min(place.line, file.lines.length) - reach);
    const steps = this.listSteps().filter((at) => this.steps[at].place?.file === place.file);
    const rows = file.lines.slice(first, first + 2 * reach).map((text, offset) => {
      const line = first + offset + 1;
      const runs = steps.filter((at) => this.steps[at].place?.line === line);
      const isError = this.error?.place?.file === place.file && this.error.place.line === line;
      const styles = [
        runs.length > 0 && "ran",
        line === place.line && "chosen",
        isError && "failed",
      ];
      const row = codeLine(line, highlight(text), styles.filter(Boolean).join(" "));
      if (runs.length > 0)
        row.addEventListener("click", () =>
          this.onChoice(runs.find((at) => at > this.chosen) ?? runs[0]),
        );
      return row;
    });
    const scrolled = pane.scrollTop;
    fill(pane, rows).scrollTop = scrolled;
    reveal(pane, pane.querySelector(".chosen"));
  }

  /**
   * A place that leads to its step or, if none ran there, to its line.
   * @param {Place} place
   */
  linkTo(place) {
    const step = this.findStepAt(place);
    return link(
      () => (step >= 0 ? this.onChoice(step) : this.showSource(place)),
      this.formatPlace(place),
    );
  }
}
