
// The rows. Sorting and filtering cover them all, but only a page at a time becomes elements.

const ROWS_A_PAGE = 100;

class Table {
	/**
	 * @param {Report} report
	 * @param {(row: ?Row) => void} onSelect
	 */
	constructor(report, onSelect) {
		this.report = report;
		this.onSelect = onSelect;
		this.sorted = [...report.rows];
		this.column = report.headings.findIndex(({ figure }) => figure === report.sorted_by);
		this.descending = true;
		this.limit = ROWS_A_PAGE;
		/** @type {?Row} */
		this.selected = null;

		this.headings = report.headings.map(({ title, kind }, column) => {
			const heading = element("th", kind, element("button", "", title));
			heading.addEventListener("click", () => this.sortBy(column));
			return heading;
		});
		byId("headings").append(...this.headings, element("th", "count", "share of wait"));
		byId("filter").addEventListener("input", () => this.restart());
		byId("select-all").addEventListener("click", () => this.select(null, null));
		byId("more").addEventListener("click", () => {
			this.limit += ROWS_A_PAGE;
			this.draw();
		});
		this.draw();
	}

	/** @type {(row: Row, column: number) => any} */
	value(row, column) {
		const { figure } = this.report.headings[column];
		return figure ? row[/** @type {keyof Figures} */ (figure)] : row.cells[column];
	}

	/** @type {(column: number) => void} */
	sortBy(column) {
		const byName = this.report.headings[column].kind === "name";
		/** @type {(a: any, b: any) => number} */
		const compare = byName ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
		this.descending = column === this.column ? !this.descending : !byName;
		this.column = column;
		const sign = this.descending ? -1 : 1;
		this.sorted = [...this.report.rows]
			.sort((a, b) => sign * compare(this.value(a, column), this.value(b, column)));
		this.restart();
	}

	/** @type {() => void} */
	restart() {
		this.limit = ROWS_A_PAGE;
		byId("table").scrollTop = 0;
		this.draw();
	}

	/** @type {(row: ?Row, line: ?HTMLElement) => void} */
	select(row, line) {
		this.selected = row === this.selected ? null : row;
		byId("rows").querySelector("[aria-current]")?.removeAttribute("aria-current");
		if (this.selected)
			line?.setAttribute("aria-current", "true");
		this.onSelect(this.selected);
	}

	/** @type {(row: Row, column: number) => HTMLElement} */
	cell(row, column) {
		const { kind } = this.report.headings[column];
		const value = this.value(row, column);
		if (kind === "name")
			return Object.assign(element("td", kind, value), { title: value });
		return element("td", value ? kind : `${kind} zero`, (kind === "time" ? timeText : countText)(value));
	}

	/** @type {(row: Row) => HTMLElement} */
	line(row) {
		const share = shareText(row.wait_total_ns, this.report.totals.wait_total_ns);
		const bar = element("td", "count share", share);
		const line = element("tr", "", ...this.headings.map((_, column) => this.cell(row, column)), bar);
		bar.style.setProperty("--share", share);
		line.tabIndex = 0;
		if (row === this.selected)
			line.setAttribute("aria-current", "true");
		line.addEventListener("click", () => this.select(row, line));
		line.addEventListener("keydown", ({ key }) => key === "Enter" && this.select(row, line));
		return line;
	}

	/** @type {() => void} */
	draw() {
		const text = inputById("filter").value.toLowerCase();
		const rows = this.sorted.filter(({ cells }) => cells.some((cell) => cell.toLowerCase().includes(text)));
		const all = counted(this.sorted.length, "row");
		for (const heading of this.headings)
			heading.removeAttribute("aria-sort");
		this.headings[this.column]?.setAttribute("aria-sort", this.descending ? "descending" : "ascending");
		byId("rows").replaceChildren(...rows.slice(0, this.limit).map((row) => this.line(row)));
		byId("more").hidden = rows.length <= this.limit;
		byId("row-count").textContent =
			`${text ? `${countText(rows.length)} of ${all}` : all}; click one for its own histogram and stacks`;
	}
}
