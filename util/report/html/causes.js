
// Causes: what the holders were doing while others waited. Times by cause are in the report's order.

/** @type {(cause: Cause) => HTMLElement} */
function causeColour({ name }) {
	const colour = element("span", "cause");
	colour.dataset.cause = name;
	return colour;
}

/**
 * The causes that have any time, the largest first.
 * @type {(causes: Cause[], times: number[]) => {cause: Cause, ns: number}[]}
 */
const rankCauses = (causes, times) =>
	causes.map((cause, i) => ({ cause, ns: times[i] })).filter(({ ns }) => ns).sort((a, b) => b.ns - a.ns);

/**
 * The times of some rows of the first table. All are 0 if the rows are not by cause.
 * @type {(report: Report, places: number[]) => number[]}
 */
function timesByCause({ causes, tables: [{ rows }] }, places) {
	const times = causes.map(() => 0);
	for (const { cause, wait_total_ns } of places.map((place) => rows[place]))
		if (cause !== undefined)
			times[cause] += wait_total_ns;
	return times;
}

/** @type {(causes: Cause[], times: number[], labelled: boolean) => HTMLElement} */
function stackedBar(causes, times, labelled) {
	const total = times.reduce((sum, ns) => sum + ns, 0);
	return element("div", labelled ? "stacked labelled" : "stacked", ...rankCauses(causes, times).map(({ cause, ns }) => {
		const part = causeColour(cause);
		part.style.width = `${(100 * ns) / total}%`;
		part.title = `${cause.name}: ${timeText(ns)}`;
		if (labelled)
			part.append(element("span", "", cause.name));
		return part;
	}));
}

/** @type {(report: Report, times: number[]) => void} */
function showCauses({ causes, totals }, times) {
	byId("why").hidden = !times.some(Boolean);
	byId("cause-bar").replaceChildren(stackedBar(causes, times, true));
	byId("causes").replaceChildren(...rankCauses(causes, times).flatMap(({ cause, ns }) => [
		element("dt", "", causeColour(cause), cause.name),
		element("dd", "", element("strong", "", `${timeText(ns)} (${shareText(ns, totals.wait_total_ns)})`),
			`: ${cause.meaning}. `, element("span", "quiet", cause.remedy ?? "")),
	]));
}
