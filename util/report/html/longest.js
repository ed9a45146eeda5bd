
// The longest single waits. Each opens to show its waiter's stack beside its holder's.

const LONG_WAITS_AT_FIRST = 5;
const LONG_WAITS_A_PAGE = 50;

/** @type {(box: Box) => HTMLElement} */
function frameLine(box) {
	const file = box.dso?.slice(box.dso.lastIndexOf("/") + 1) ?? (box.kind === "kernel" ? "kernel" : "");
	const line = element("li", "", briefName(box), element("span", "quiet", file && ` (${file})`));
	line.title = box.dso ? `${box.name} (${box.dso})` : box.name;
	return line;
}

/** @type {(boxes: Box[], title: string, side: Side) => HTMLElement} */
const stackList = (boxes, title, side) => element("div", "", element("h4", "", title),
	side.boxes.length ?
		element("ol", "", ...side.boxes.map((box) => frameLine(boxes[box]))) :
		element("p", "quiet", "No stack was taken."));

/** @type {(side: Side) => string} */
const sideText = ({ thread, code }) => (thread ? `${thread} in ${code}` : code);

/** @type {(report: Report, wait: LongWait) => HTMLElement} */
function longWaitItem({ boxes, causes, longest }, wait) {
	const cause = causes.find(({ name }) => name === wait.cause) ?? causes[0];
	const end = wait.unfinished ? " (unfinished)" : wait.aborted ? " (aborted)" : "";
	const length = element("strong", "share", timeText(wait.ns));
	const summary = element("summary", "", length,
		element("span", "", `${wait.waiter.thread} for ${wait.lock} (${wait.type})${end}`),
		element("span", "", causeColour(cause), wait.cause),
		element("span", "quiet", wait.time.slice(wait.time.indexOf("T") + 1)));
	length.append(shareBar(wait.ns, longest[0].ns, element("div", "stacked plain")));
	summary.tabIndex = -1;
	return element("details", "", summary,
		element("p", "", `It began at ${wait.time}. For most of it, ${cause.meaning}. The stacks have their innermost function first.`),
		element("div", "side-by-side",
			stackList(boxes, `Waiter: ${sideText(wait.waiter)}`, wait.waiter),
			stackList(boxes, `Holder: ${sideText(wait.holder)}`, wait.holder)));
}

/** @type {(report: Report) => void} */
function showLongest(report) {
	const list = byId("long-waits");
	/** @type {(more: number) => void} */
	const extend = (more) => {
		const shown = list.children.length;
		list.append(...report.longest.slice(shown, shown + more).map((wait) => longWaitItem(report, wait)));
		byId("more-long-waits").hidden = list.children.length === report.longest.length;
		byId("longest-count").textContent =
			`${countText(list.children.length)} of ${countText(report.longest.length)}; click one for its waiter's and its holder's stacks`;
	};
	byId("longest").hidden = !report.longest.length;
	byId("more-long-waits").addEventListener("click", () => extend(LONG_WAITS_A_PAGE));
	extend(LONG_WAITS_AT_FIRST);
	list.querySelector("details")?.setAttribute("open", "");
	setTabStop(list, list.querySelector("summary"));
	moveWithArrows(list, () => [...list.querySelectorAll("summary")].map((summary) => [summary]));
}
