// Chooses among views and runs that were rendered when the report was made. It works out no figure of its own.
// Markup comes only from `unpack`, whose texts the templates have escaped; everything else is set as text.
"use strict";
(() => {
  const one = (selector, within = document) => within.querySelector(selector);
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const fill = (within, slot, text) => (one(`[data-slot=${slot}]`, within).textContent = text);
  const grouped = (number) => number.toLocaleString("en-US");
  const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

  const data = JSON.parse(one("#data").textContent);
  const menus = all("#menus select");
  const view = one("#view");
  const search = one("#search");
  const opened = one("#opened");

  /** The reverse of `Library::add`. */
  function unpack({ digits, pieces, texts }, text) {
    const base = digits.length / 2;
    let html = "";
    let number = 0;
    for (const character of texts[text]) {
      const digit = digits.indexOf(character);
      number = number * base + (digit % base);
      if (digit >= base) {
        html += pieces[number];
        number = 0;
      }
    }
    return make("template", { innerHTML: html }).content;
  }

  // Narrowing

  const chosenOptions = () => menus.map((menu) => menu.selectedOptions[0]).filter((option) => option.value !== "");
  const viewOf = (options) => data.view_by_choices[options.map((option) => option.value).join(",")];
  const subsets = (items) => items.reduce((sets, item) => sets.flatMap((set) => [[...set, item], set]), [[]]);
  const inWords = (options) => options.map((option) => `${option.parentNode.name} ${option.text}`).join(", ") || "the whole report";
  const meeting = (options) => data.held.filter((run) => options.every((option) => run.meets.includes(+option.value)));

  /** Only if that is certain: the file would have had a view for these choices, or it holds every run. */
  function matchesNothing(options) {
    const isKnownEmpty = (set) => set.length <= data.complete_to && viewOf(set) === undefined;
    return subsets(options).some(isKnownEmpty) || (data.held.length === data.all_runs && meeting(options).length === 0);
  }

  /** The choices that the figures on the page follow. */
  let covered = [];

  function showChoices() {
    const options = chosenOptions();
    const isEmpty = options.length > 0 && matchesNothing(options);
    covered = subsets(options).sort((a, b) => b.length - a.length).find((set) => viewOf(set) !== undefined) ?? [];
    const missing = options.filter((option) => !covered.includes(option));
    one("#nothing").hidden = !isEmpty;
    view.hidden = one("#runs").hidden = one("#pin").disabled = isEmpty;
    one("#clear").disabled = options.length === 0;
    menus.forEach((menu) => menu.classList.toggle("chosen", menu.value !== ""));
    one("#covers").textContent = isEmpty ? "No run matches." : `The figures cover ${inWords(covered)}.`;

    const wider = one("#wider");
    wider.hidden = isEmpty || missing.length === 0;
    fill(wider, "missing", missing.map((option) => option.parentNode.name).join(" or "));
    fill(wider, "covered", inWords(covered));
    fill(wider, "flags", options.map((option) => option.dataset.flag).join(" "));

    view.replaceChildren(unpack(data.views, viewOf(covered)));
    all("th[data-choice]", view).forEach(makeChoosable);
    all(".plot", view).forEach(makeReadable);
    for (const error of all("details.error", view)) {
      error.addEventListener("toggle", () => showExample(error), { once: true });
    }
    showPinned();
    showLists();
  }

  /** The address holds the choices, so that Back undoes one and a link can carry them. */
  function readAddress() {
    const wanted = new URLSearchParams(location.hash.slice(1));
    for (const menu of menus) {
      const isWanted = (option) => option.dataset.flag && option.text === wanted.get(menu.name);
      menu.value = [...menu.options].find(isWanted)?.value ?? "";
    }
    showChoices();
  }

  function choose() {
    const address = new URLSearchParams(chosenOptions().map((option) => [option.parentNode.name, option.text]));
    try {
      history.pushState(null, "", `#${address}`);
    } catch {
      // A preview in a sandboxed frame has no address to change.
    }
    showChoices();
  }

  function makeChoosable(heading) {
    const option = one(`#menus option[value="${heading.dataset.choice}"]`);
    if (option.selected) return;
    const button = make("button", { type: "button", className: "link", textContent: heading.textContent });
    button.onclick = () => {
      option.selected = true;
      choose();
      scrollTo(0, 0);
      option.parentNode.focus();
    };
    heading.replaceChildren(button);
  }

  // Comparing

  /** Each figure's text, by its name. */
  let pinned = null;
  let pinnedChoices = [];
  const figureName = (figure) => `${figure.closest("[data-row]")?.dataset.row} ${figure.dataset.figure}`;

  function showPinned() {
    all(".pinned", view).forEach((figure) => figure.remove());
    for (const figure of pinned ? all("[data-figure]", view) : []) {
      figure.append(make("span", { className: "pinned", textContent: pinned.get(figureName(figure)) ?? "-" }));
    }
    suggestComparingBranches();
  }

  /** Two branches, with all else alike, are what `compare` can test. */
  function suggestComparingBranches() {
    const before = pinnedChoices.filter((option) => !covered.includes(option));
    const after = covered.filter((option) => !pinnedChoices.includes(option));
    const areBranches = [before, after].every((options) => options.length === 1 && options[0].parentNode.name === "branch");
    one("#branches").hidden = !areBranches;
    if (!areBranches) return;
    const baseline = before[0].dataset.flag.replace("--branch", "--baseline-branch");
    fill(one("#branches"), "flags", [...covered.map((option) => option.dataset.flag), baseline].join(" "));
  }

  function togglePin() {
    pinned = pinned ? null : new Map(all("[data-figure]", view).map((figure) => [figureName(figure), figure.textContent]));
    pinnedChoices = covered;
    one("#pin").setAttribute("aria-pressed", !!pinned);
    one("#pinned").hidden = !pinned;
    one("#pinned b").textContent = inWords(covered);
    showPinned();
  }

  function sortSteps(button) {
    const key = button.dataset.sort;
    const body = one("#steps tbody");
    body.append(...[...body.rows].sort((a, b) => b.dataset[key] - a.dataset[key]));
    all("[data-sort]").forEach((other) => other.setAttribute("aria-pressed", other === button));
  }

  // Charts

  /** A pointer, a finger or the arrow keys pick a period, whose figures are then copied from the table. */
  function makeReadable(plot) {
    const figure = plot.closest("figure");
    const periods = all("#periods tbody tr");
    const cursor = plot.appendChild(make("i", { className: "cursor", hidden: true }));
    const readout = figure.appendChild(make("p", { className: "readout" }));
    let at;
    const read = (period) => {
      at = Math.max(0, Math.min(period, periods.length - 1));
      const cells = periods[at].cells;
      const drawn = figure.dataset.columns.split(" ").map((column) => cells[column]).filter((cell) => cell?.dataset.label);
      const figures = drawn.map((cell) => ` · ${cell.dataset.label.toLowerCase()} ${cell.textContent}`);
      readout.replaceChildren(make("b", { textContent: cells[0].textContent.trim() }), figures.join(""));
      cursor.style.cssText = `left:${(100 * at) / periods.length}%;width:${100 / periods.length}%`;
      plot.setAttribute("aria-valuenow", at);
      plot.setAttribute("aria-valuetext", readout.textContent);
    };
    const pick = (period) => {
      cursor.hidden = false;
      read(period);
    };
    plot.tabIndex = 0;
    plot.setAttribute("role", "slider");
    plot.setAttribute("aria-valuemax", periods.length - 1);
    plot.onpointermove = plot.onpointerdown = ({ clientX }) => {
      const box = plot.getBoundingClientRect();
      pick(Math.floor(((clientX - box.left) / box.width) * periods.length));
    };
    plot.onkeydown = (event) => {
      const period = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: periods.length - 1 }[event.key];
      if (period === undefined) return;
      event.preventDefault();
      pick(period);
    };
    read(periods.findLastIndex((period) => period.cells.length > 2));
  }

  // Runs

  const PAGE = 25;
  const textOf = (run) => (run.words ??= `${run.id} ${unpack(data.runs, run.text).textContent}`.toLowerCase());

  /** `total` is how many runs the list is about, if that is known. */
  function showList(list, runs, total, first) {
    const items = one(".items", list);
    const more = one(":scope > button", list);
    const add = (count) => {
      const shown = items.children.length;
      items.append(...runs.slice(shown, shown + count).map((run) => unpack(data.runs, run.text)));
      more.hidden = items.children.length === runs.length;
      one(".count", list).textContent = listCount(items.children.length, runs.length, total);
      return items.children[shown];
    };
    items.replaceChildren();
    add(first);
    more.onclick = () => one("summary", add(PAGE)).focus();
  }

  function listCount(shown, held, total) {
    if (total === 0) return "None";
    const whole = total === undefined ? `${counted(held, "run")} found in this file` : counted(total, "run");
    const part = shown < (total ?? held) ? `${grouped(shown)} of ` : "";
    return `${part}${whole}${shown > 1 ? ", the latest first" : ""}`;
  }

  function showLists() {
    const options = chosenOptions();
    const words = search.value.trim().toLowerCase();
    const runs = meeting(options).filter((run) => !words || textOf(run).includes(words));
    const stuck = runs.filter((run) => run.stuck);
    const totals = one("#summary").dataset;
    const isExact = !words && covered.length === options.length;
    const total = (held, ofView) => (data.held.length === data.all_runs ? held.length : isExact ? +ofView : undefined);
    showList(one("#stuck"), stuck, total(stuck, totals.stuck), 5);
    showList(one("#latest"), runs, total(runs, totals.runs), PAGE);
  }

  /** Copies into an error the latest attempt that had it, with its checks' output, from the runs that it names. */
  function showExample(error) {
    const words = (element) => element.textContent.trim().replace(/\s+/g, " ");
    const headline = words(one(".headline", error)).replace(/…$/, "");
    const isTheError = (reason) => words(reason).includes(headline);
    const hasError = (attempt) => one(".attempt > .failed", attempt) && all(".reason", attempt).some(isTheError);
    for (const link of all("a", error)) {
      const run = data.held.find((held) => link.hash === `#run-${held.id}`);
      const attempt = run && all("li", unpack(data.runs, run.text)).findLast(hasError);
      if (!attempt) continue;
      const list = make("ol");
      list.append(attempt);
      one(".inside", error).append(make("p", { textContent: `The attempt in ${run.id.slice(0, 8)}:` }), list);
      return;
    }
  }

  function openRun(id) {
    const run = data.held.find((held) => held.id === id);
    one(".items", opened).replaceChildren(run ? unpack(data.runs, run.text) : "");
    one(".run", opened)?.setAttribute("open", "");
    one(".empty", opened).hidden = !!run;
    fill(opened, "id", id.slice(0, 8));
    opened.showModal();
  }

  /** Links must not change the address, which holds the choices. */
  function follow(link) {
    const id = link.getAttribute("href").slice(1);
    if (id.startsWith("run-")) return openRun(id.slice("run-".length));
    const section = document.getElementById(id);
    const controls = one("#controls");
    const hiddenHeight = getComputedStyle(controls).position === "sticky" ? controls.offsetHeight : 0;
    section.style.scrollMarginTop = `${hiddenHeight + 12}px`;
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  }

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (link) {
      event.preventDefault();
      follow(link);
    } else if (event.target.dataset.sort) {
      sortSteps(event.target);
    }
  });
  menus.forEach((menu) => (menu.onchange = choose));
  one("#clear").onclick = () => {
    menus.forEach((menu) => (menu.value = ""));
    choose();
    menus[0].focus();
  };
  one("#pin").onclick = togglePin;
  one("button", opened).onclick = () => opened.close();
  opened.onclick = (event) => event.target === opened && opened.close();
  search.oninput = showLists;
  addEventListener("popstate", readAddress);

  document.body.classList.add("scripted");
  one("#named")?.remove();
  one("#controls").hidden = menus.length === 0;
  search.hidden = false;
  one("#held").hidden = data.held.length === data.all_runs;
  fill(one("#held"), "held", `${grouped(data.held.length)} of ${grouped(data.all_runs)}`);
  readAddress();
})();
