
// The top of the page: what `lockstat explain` says. The words come from there, and are only laid out here.

/** @type {(offer: Offer) => HTMLElement} */
const offerLine = ({ purpose, command }) => element("p", "", `${purpose}: `, element("code", "command", command));

/** @type {(report: Report, finding: Finding, index: number, choose: (choice: Choice) => void) => HTMLElement} */
function findingCard({ causes }, finding, index, choose) {
	const heading = element("div", "bar",
		element("h3", "", `${index + 1}. `, element("strong", "", finding.name), `: ${finding.summary}`));
	const lines = element("dl", "lines");
	for (const { title, text, cause } of finding.lines) {
		if (title)
			lines.append(element("dt", "", title));
		lines.append(element("dd", "", cause === undefined ? "" : causeColour(causes[cause]), text));
	}
	lines.append(element("dt", "", "more"), element("dd", "", element("code", "command", finding.command)));
	if (finding.rows.length) {
		const button = element("button", "", "Show its stacks");
		button.addEventListener("click", () => choose({ ...finding, figures: finding }));
		heading.append(button);
	}
	return element("article", "", heading, finding.by_cause.some(Boolean) ? stackedBar(causes, finding.by_cause, true) : "", lines);
}

/** @type {(explanation: Explanation) => void} */
function showDeadlock({ deadlock, deadlocked, on_deadlock }) {
	byId("deadlock").hidden = !deadlock;
	if (deadlock && on_deadlock)
		byId("deadlock").append(element("h2", "", deadlock), ...deadlocked.map((line) => element("p", "", line)), offerLine(on_deadlock));
}

/** @type {(report: Report) => void} */
function showLacks({ lacks: { parts, command }, all_rows }) {
	const list = new Intl.ListFormat("en", { type: "disjunction" }).format(parts);
	byId("lacks").hidden = !parts.length || !all_rows;
	byId("lacks").append(offerLine({ purpose: `This profile does not show ${list}. To record the rest`, command }));
}

/** @type {(report: Report, choose: (choice: Choice) => void) => void} */
function showFindings(report, choose) {
	const { headline, locks, other_time, other_time_heading, gaps } = report.explanation;
	showDeadlock(report.explanation);
	showText("headline", headline);
	showText("emptiness", sentence(report.notes.emptiness));
	byId("locks").append(...locks.map((finding, index) => findingCard(report, finding, index, choose)));
	byId("findings-legend").hidden = !locks.some(({ by_cause }) => by_cause.some(Boolean));
	byId("other-time").hidden = !other_time.length;
	showText("other-time-title", other_time_heading);
	for (const { time, text } of other_time)
		byId("other-times").append(element("dt", "", time), element("dd", "", text));
	showText("findings-gaps", gaps);
	showLacks(report);
}
