// What the page's parts share. The build joins the scripts here into one module, this one first.
// Names come from the programs traced, so they only ever reach the page as text nodes.

/**
 * @typedef {{contended: number, unfinished: number, aborted: number, wait_total_ns: number,
 *     wait_max_ns: number, wait_p50_ns: number, wait_p99_ns: number,
 *     histogram: [number, number][]}} Figures
 * @typedef {Figures & {cells: string[], whole?: string[], cause?: number, via?: string,
 *     evidence?: string}} Row `whole` has its cells before they were shortened
 * @typedef {{title: string, kind: "name" | "word" | "count" | "time", figure?: string,
 *     is_extra?: boolean}} Heading
 * @typedef {{key?: string, headings: Heading[], rows: Row[], sum_of_row?: number[]}} Rows the first
 *     table is by all keys, and each of its rows is part of one row of any other table
 * @typedef {{kind: "kernel" | "user" | "task" | "cause" | "other", name: string, brief?: string,
 *     dso: ?string}} Box
 * @typedef {{row: number, ns: number, waits: number, boxes: number[]}} Stack outermost box first
 * @typedef {{name: string, meaning: string, remedy: ?string, ns: number}} Cause
 * @typedef {{name: string, key: ?string, meaning: string}} Term
 * @typedef {{purpose: string, command: string}} Offer
 * @typedef {Figures & {name: string, summary: string, command: string, by_cause: number[],
 *     rows: number[], lines: {title: string, text: string, cause?: number}[]}} Finding
 * @typedef {{deadlock: ?string, deadlocked: string[], on_deadlock?: Offer, headline: string,
 *     locks: Finding[], other_time_heading: string, other_time: {time: string, text: string}[],
 *     gaps: ?string}} Explanation
 * @typedef {{thread: ?string, code: string, boxes: number[]}} Side innermost box first
 * @typedef {{ns: number, time: string, lock: string, type: string, cause: string,
 *     unfinished: boolean, aborted: boolean, waiter: Side, holder: Side}} LongWait
 * @typedef {object} Report what html_data/ writes
 * @property {Record<string, any>} meta as in a saved profile, where any field may be missing or odd
 * @property {Figures} totals
 * @property {Record<string, number>} lost
 * @property {Explanation} explanation
 * @property {Cause[]} causes
 * @property {Record<"cut" | "emptiness" | "idle" | "unsure" | "gaps" | "stacks", ?string>} notes
 * @property {{parts: string[], command: string}} lacks
 * @property {Term[]} glossary
 * @property {{step_ns: number, wait_ns: number[]}} over_time which may have no steps
 * @property {Heading[]} figures
 * @property {string} sorted_by
 * @property {number} all_rows how many there were before -E
 * @property {Rows[]} tables
 * @property {Rows & {heading: string, legend: string, all_rows: number}} unsure
 * @property {{waiters?: Stack[], holders?: Stack[]}} stacks
 * @property {LongWait[]} longest
 * @property {Box[]} boxes
 * @typedef {object} Choice some of the waits, for the graphs to show
 * @property {string} name
 * @property {Figures} figures
 * @property {number[]} by_cause
 * @property {number[]} rows their places in the first table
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

/**
 * Fills an element, which is hidden if there is no text.
 * @type {(id: string, text: ?string) => void}
 */
function showText(id, text) {
	byId(id).textContent = text;
	byId(id).hidden = !text;
}

const NARROW = matchMedia("(max-width: 700px)");
const MOST_NAME_COLUMNS = 5;

/**
 * Where a table has no room for its columns, each of its rows becomes a card.
 * @type {() => void}
 */
function fitTables() {
	for (const table of document.querySelectorAll("table"))
		table.classList.toggle("cards", NARROW.matches || table.querySelectorAll("th.name, th.word").length > MOST_NAME_COLUMNS);
}

/**
 * In a card, a cell is shown with its title.
 * @type {(heading: Heading, text: string, hint?: string) => HTMLElement}
 */
function tableCell({ title, kind }, text, hint = "") {
	const cell = element("td", kind, text);
	cell.dataset.title = title;
	cell.title = hint;
	return cell;
}

/** @type {(event: MouseEvent, ...children: Node[]) => void} */
function showTip({ clientX, clientY }, ...children) {
	const tip = byId("tip");
	tip.hidden = false;
	tip.replaceChildren(...children);
	const below = clientY + 18;
	tip.style.left = `${Math.max(0, Math.min(clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
	tip.style.top = `${below + tip.offsetHeight > innerHeight ? clientY - tip.offsetHeight - 8 : below}px`;
}

/** @type {() => void} */
function hideTip() {
	byId("tip").hidden = true;
}

/**
 * Makes a sentence of a message that was written to follow "lockstat: ".
 * @type {(message: ?string) => ?string}
 */
const sentence = (message) => message && `${message[0].toUpperCase()}${message.slice(1)}.`;

/** @type {(box: Box) => string} */
const briefName = ({ name, brief }) => brief ?? name;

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
