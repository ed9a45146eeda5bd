
// Ties the parts together: the row or the finding that is chosen decides what the graphs show.

/**
 * Returns the function that narrows the graphs to some of the waits, or with null shows them all.
 * @type {(report: Report) => (choice: ?Choice) => void}
 */
function showWaits(report) {
	const { totals, all_rows, tables: [{ rows }] } = report;
	const sides = Object.keys(report.stacks);
	byId("waits").hidden = false;
	showText("stacks-note", sentence(report.notes.stacks));
	offerKeys(report);
	offerChoices("sides", sides, sides[0]);
	rememberFields();

	/** @type {(choice: ?Choice) => void} */
	const choose = (choice) => {
		const everything = rows.length < all_rows ? `${countText(rows.length)} of ${counted(all_rows, "row")}` : "all";
		table.unmark();
		byId("selection").textContent = choice ? `Only ${choice.name}` : "All rows";
		byId("select-all").hidden = !choice;
		showCauses(report, choice?.by_cause ?? report.causes.map(({ ns }) => ns));
		showHistogram(choice?.figures ?? totals, totals);
		flame.show(choice?.rows ?? null, choice ? "chosen" : everything);
	};
	const flame = new Flame(report);
	const table = new Table(report, choose);
	byId("select-all").addEventListener("click", () => choose(null));
	addEventListener("resize", fitHistogram);
	listenForShortcuts(() => flame.zoom(flame.root));
	choose(null);
	return choose;
}

/** @type {(report: Report) => void} */
function showReport(report) {
	const choose = report.all_rows ? showWaits(report) : null;
	showSummary(report);
	showFindings(report, (choice) => {
		choose?.(choice);
		byId("details").scrollIntoView();
		byId("flame").focus({ preventScroll: true });
	});
	showOverTime(report);
	showLongest(report);
	showUnsure(report);
	if (!choose)
		showGlossary(report, report.tables[0]);
	fitTables();
	NARROW.addEventListener("change", fitTables);
}

showReport(JSON.parse(byId("data").textContent ?? ""));
