// What the page's parts share. The build joins the scripts here into one module, this one first.
// Names come from the programs traced, so they only ever reach the page as text nodes.

/**
 * @typedef {{contended: number, unfinished: number, aborted: number, wait_total_ns: number,
 *     wait_max_ns: number, wait_p50_ns: number, wait_p99_ns: number,
 *     histogram: [number, number][]}} Figures
 * @typedef {Figures & {name: string, cells: string[], via: ?string, evidence: ?string}} Row
 * @typedef {{title: string, kind: "name" | "count" | "time", figure: ?string}} Heading
 * @typedef {{kind: "kernel" | "user" | "task" | "other", name: string, dso: ?string}} Box
 * @typedef {{row: number, ns: number, waits: number, boxes: number[]}} Stack outermost box first
 * @typedef {object} Report what html.c writes
 * @property {Record<string, any>} meta as in a saved profile, where any field may be missing or odd
 * @property {Figures} totals
 * @property {Record<string, number>} lost
 * @property {Heading[]} headings those of a row's cells, and then those of its figures
 * @property {string} sorted_by
 * @property {Row[]} rows
 * @property {number} all_rows how many there were before -E
 * @property {{heading: string, legend: string, rows: Row[], all_rows: number}} unsure
 * @property {Box[]} boxes
 * @property {Stack[]} stacks
 */

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(id: string) => HTMLInputElement} */
const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @type {(tag: string, className: string, ...children: (Node | string)[]) => HTMLElement} */
function element(tag, className, ...children) {
	const made = document.createElement(tag);
	made.className = className;
	made.append(...children);
	return made;
}

/** @type {[number, string][]} */
const TIME_UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "us"]];

/** @type {(count: number, large: string, small: string) => string} */
const sixtiethsText = (count, large, small) =>
	`${Math.floor(count / 60)}${large} ${String(count % 60).padStart(2, "0")}${small}`;

/** @type {(ns: number, brief?: boolean) => string} */
function timeText(ns, brief = false) {
	if (Math.round(ns / 1e9) >= 3600)
		return sixtiethsText(Math.round(ns / 60e9), "h", "m");
	if (ns >= 60e9)
		return sixtiethsText(Math.round(ns / 1e9), "m", "s");
	const unit = TIME_UNITS.find(([size]) => ns >= size);
	if (!unit)
		return `${ns} ns`;
	const value = ns / unit[0];
	return `${brief ? Number(value.toFixed(value < 10 ? 1 : 0)) : value.toFixed(2)} ${unit[1]}`;
}

/** @type {(count: number) => string} */
const countText = new Intl.NumberFormat("en").format;

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(part: number, whole: number) => string} */
const shareText = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
