
// Ties the parts together: the row chosen in the table decides what the two graphs show.

/** @type {(report: Report) => void} */
function showWaits(report) {
	byId("waits").hidden = false;
	if (report.meta.stacks_of === "holder")
		byId("flame-title").textContent = "Wait time by the holder's stack";
	const flame = new Flame(report.boxes);

	/** @type {(row: ?Row) => void} */
	const select = (row) => {
		const figures = row ?? report.totals;
		byId("selection").textContent = `${row ? row.name : "all rows"}${row?.via ? `, via ${row.via}` : ""}: ` +
			`median ${timeText(figures.wait_p50_ns)}, 99th percentile ${timeText(figures.wait_p99_ns)}`;
		byId("select-all").hidden = !row;
		showHistogram(figures, report.totals);
		flame.show(report.stacks.filter((stack) => !row || report.rows[stack.row] === row));
	};
	new Table(report, select);
	select(null);

	addEventListener("keydown", (event) => {
		if (event.target instanceof HTMLInputElement)
			return;
		if (event.key === "Escape")
			flame.zoom(flame.root);
		if (event.key === "/") {
			event.preventDefault();
			byId("search").focus();
		}
	});
}

/** @type {Report} */
const pageReport = JSON.parse(byId("data").textContent ?? "");
showSummary(pageReport);
showUnsure(pageReport);
if (pageReport.rows.length)
	showWaits(pageReport);
