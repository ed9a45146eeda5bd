
// The first few rows that may or may not be contention. They are in no total and no graph.

/** @type {(row: Row) => HTMLElement} */
const unsureLine = (row) => element("tr", "",
	element("td", "time", timeText(row.wait_total_ns)),
	element("td", "count", countText(row.contended)),
	element("td", "name", row.evidence ?? ""),
	...row.cells.map((cell) => Object.assign(element("td", "name", cell), { title: cell })),
	element("td", "name", row.via ?? ""));

/** @type {(report: Report) => void} */
function showUnsure({ unsure, headings }) {
	const names = headings.filter(({ kind }) => kind === "name").map(({ title }) => title);
	byId("unsure").hidden = !unsure.rows.length;
	byId("unsure-title").textContent = unsure.heading;
	byId("unsure-count").textContent = `${countText(unsure.rows.length)} of ${counted(unsure.all_rows, "row")}`;
	byId("unsure-legend").textContent = unsure.rows.some((row) => row.evidence) ? unsure.legend : "";
	byId("unsure-headings").append(element("th", "time", "total wait"), element("th", "count", "contended"),
		...["evidence", ...names, "via"].map((title) => element("th", "name", title)));
	byId("unsure-rows").append(...unsure.rows.map(unsureLine));
}
