
// The rows. Sorting and filtering cover them all, but only a page at a time becomes elements.

const ROWS_A_PAGE = 100;
const ALL_KEYS = "all keys";
// With more keys than this, the rows are too many and too wide to start with.
const FEW_KEYS = 3;

/** @typedef {Heading & {cell?: number}} Column it shows a figure, or one of a row's cells */

/** @type {Column} */
const SHARE_COLUMN = { title: "share", kind: "count", figure: "wait_total_ns" };

/** @type {(part: number, whole: number, bar: HTMLElement) => HTMLElement} */
function shareBar(part, whole, bar) {
	bar.style.width = shareText(Math.min(part, whole), whole);
	return element("div", "track", bar);
}

/** @type {(report: Report) => void} */
function offerKeys({ tables }) {
	const keys = tables.flatMap(({ key }) => key ?? []);
	const start = keys.length <= FEW_KEYS ? ALL_KEYS : keys.find((key) => key === "caller") ?? keys[0];
	offerChoices("keys", [...keys, ALL_KEYS], start);
}

class Table {
	/**
	 * @param {Report} report
	 * @param {(choice: ?Choice) => void} onChoose
	 */
	constructor(report, onChoose) {
		this.report = report;
		this.onChoose = onChoose;
		this.table = report.tables[0];
		/** @type {Map<Row, number[]>} the rows of the first table that each is the sum of */
		this.parts = new Map();
		/** @type {Column[]} */
		this.columns = [];
		/** @type {Row[]} */
		this.sorted = [];
		/** @type {Row[]} those that pass the filter */
		this.passed = [];
		/** @type {Column} */
		this.sortedBy = SHARE_COLUMN;
		this.descending = true;
		/** @type {?Row} */
		this.selected = null;

		byId("extras").hidden = !report.figures.some(({ is_extra }) => is_extra);
		byId("keys").addEventListener("input", () => {
			this.load();
			onChoose(null);
		});
		byId("all-figures").addEventListener("input", () => this.drawAll());
		byId("filter").addEventListener("input", () => this.drawRows());
		byId("more").addEventListener("click", () => this.extend());
		// The keyboard never runs out of rows, so it needs no stop at the button.
		byId("rows").addEventListener("focusin", ({ target }) => target === byId("rows").lastChild && this.extend());
		moveWithArrows(byId("table"), () => [
			[...byId("headings").querySelectorAll("button")],
			...[...byId("rows").querySelectorAll("tr")].map((line) => [line]),
		]);
		this.load();
	}

	/** @type {() => void} */
	load() {
		const { tables, figures, sorted_by } = this.report;
		this.table = tables.find(({ key }) => key === chosenIn("keys")) ?? tables[0];
		const { rows, sum_of_row } = this.table;
		this.parts = new Map(rows.map((row) => [row, []]));
		tables[0].rows.forEach((_, place) => this.parts.get(rows[sum_of_row?.[place] ?? place])?.push(place));
		this.sorted = rows;
		this.sortedBy = figures.find(({ figure }) => figure === sorted_by) ?? SHARE_COLUMN;
		this.descending = true;
		showGlossary(this.report, this.table);
		this.drawAll();
	}

	/** @type {(row: Row, column: Column) => any} */
	value(row, { figure, cell = 0 }) {
		return figure ? row[/** @type {keyof Figures} */ (figure)] : row.cells[cell];
	}

	/** @type {(column: Column) => void} */
	sortBy(column) {
		/** @type {(a: any, b: any) => number} */
		const compare = column.figure ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
		this.descending = column === this.sortedBy ? !this.descending : Boolean(column.figure);
		this.sortedBy = column;
		const sign = this.descending ? -1 : 1;
		this.sorted = [...this.table.rows]
			.sort((a, b) => sign * compare(this.value(a, column), this.value(b, column)));
		this.drawRows();
	}

	/** @type {(row: Row) => string} */
	nameOf({ cells, via }) {
		const names = this.table.headings.map(({ title }, i) => (["", "-"].includes(cells[i]) ? "" : `${title} ${cells[i]}`));
		return [...names, via && `via ${via}`].filter(Boolean).join(", ");
	}

	/** @type {() => void} */
	unmark() {
		this.selected = null;
		byId("rows").querySelector("[aria-current]")?.removeAttribute("aria-current");
	}

	/** @type {(row: Row, line: HTMLElement) => void} */
	toggle(row, line) {
		if (row === this.selected)
			return this.onChoose(null);
		const rows = this.parts.get(row) ?? [];
		this.onChoose({ name: this.nameOf(row), figures: row, by_cause: timesByCause(this.report, rows), rows });
		this.selected = row;
		line.setAttribute("aria-current", "true");
	}

	/** @type {(row: Row) => HTMLElement} */
	shareCell(row) {
		const { causes, totals } = this.report;
		const times = timesByCause(this.report, this.parts.get(row) ?? []);
		const bar = times.some(Boolean) ? stackedBar(causes, times, false) : element("div", "stacked plain");
		return element("td", "count share", shareText(row.wait_total_ns, totals.wait_total_ns),
			shareBar(row.wait_total_ns, totals.wait_total_ns, bar));
	}

	/** @type {(row: Row, column: Column) => HTMLElement} */
	cell(row, column) {
		const value = this.value(row, column);
		if (column === SHARE_COLUMN)
			return this.shareCell(row);
		if (column.cell !== undefined)
			return tableCell(column, value, row.whole?.[column.cell]);
		const cell = tableCell(column, (column.kind === "time" ? timeText : countText)(value));
		cell.classList.toggle("quiet", !value);
		cell.classList.toggle("total", column.figure === SHARE_COLUMN.figure);
		return cell;
	}

	/** @type {(row: Row) => HTMLElement} */
	line(row) {
		const line = element("tr", "", ...this.columns.map((column) => this.cell(row, column)));
		line.tabIndex = -1;
		if (row === this.selected)
			line.setAttribute("aria-current", "true");
		line.addEventListener("click", () => {
			// Dragging over a name to copy it ends in a click too.
			const selection = getSelection();
			if (!selection || selection.isCollapsed || !line.contains(selection.anchorNode))
				this.toggle(row, line);
		});
		line.addEventListener("keydown", (event) => {
			if (event.key === "Enter" || event.key === " ") {
				event.preventDefault();
				this.toggle(row, line);
			}
		});
		return line;
	}

	/**
	 * The share and the total come first, so that they are in sight however wide the names are.
	 * @type {() => void}
	 */
	drawAll() {
		const figures = this.report.figures.filter(({ is_extra }) => !is_extra || inputById("all-figures").checked);
		const total = figures.filter(({ figure }) => figure === SHARE_COLUMN.figure);
		const names = this.table.headings.map((heading, cell) => Object.assign(heading, { cell }));
		this.columns = [SHARE_COLUMN, ...total, ...names, ...figures.filter((each) => !total.includes(each))];
		byId("headings").replaceChildren(...this.columns.map((column) => {
			const button = Object.assign(element("button", "", column.title), { tabIndex: -1 });
			const heading = element("th", column.kind, button);
			heading.addEventListener("click", () => this.sortBy(column));
			return heading;
		}));
		fitTables();
		this.drawRows();
	}

	/** @type {() => void} */
	drawRows() {
		const query = parseQuery(inputById("filter").value);
		const all = counted(this.sorted.length, "row");
		this.passed = query?.matches ? this.sorted.filter((row) => rowMatches(row, query)) : this.sorted;
		[...byId("headings").children].forEach((heading, i) => {
			heading.removeAttribute("aria-sort");
			if (this.columns[i] === this.sortedBy)
				heading.setAttribute("aria-sort", this.descending ? "descending" : "ascending");
		});
		byId("row-count").textContent = query && !query.matches ? NOT_A_PATTERN :
			`${query ? `${countText(this.passed.length)} of ${all}` : all}; click one to narrow the graphs below`;
		byId("rows").replaceChildren();
		byId("table").scrollTop = 0;
		this.extend();
		if (!byId("headings").contains(document.activeElement))
			setTabStop(byId("table"), byId("rows").querySelector("tr") ?? byId("headings").querySelector("button"));
	}

	/** @type {() => void} */
	extend() {
		const shown = byId("rows").children.length;
		byId("rows").append(...this.passed.slice(shown, shown + ROWS_A_PAGE).map((row) => this.line(row)));
		byId("more").hidden = this.passed.length <= shown + ROWS_A_PAGE;
	}
}
