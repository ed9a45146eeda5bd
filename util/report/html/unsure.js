
// The first few rows that may or may not be contention. They are in no total and no graph.

/** @type {(report: Report) => void} */
function showUnsure({ unsure }) {
	/** @type {Heading[]} */
	const headings = [
		{ title: "total wait", kind: "time" }, { title: "waits", kind: "count" }, { title: "evidence", kind: "word" },
		...unsure.headings, { title: "via", kind: "name" },
	];
	/** @type {(row: Row) => string[]} */
	const textsOf = (row) => [timeText(row.wait_total_ns), countText(row.contended), row.evidence ?? "", ...row.cells, row.via ?? ""];
	byId("unsure").hidden = !unsure.rows.length;
	byId("unsure-title").textContent = unsure.heading;
	byId("unsure-count").textContent = `${countText(unsure.rows.length)} of ${counted(unsure.all_rows, "row")}`;
	byId("unsure-legend").textContent = unsure.rows.some((row) => row.evidence) ? unsure.legend : "";
	byId("unsure-headings").append(...headings.map(({ title, kind }) => element("th", kind, title)));
	for (const row of unsure.rows)
		byId("unsure-rows").append(element("tr", "", ...textsOf(row).map((text, i) => tableCell(headings[i], text))));
}
