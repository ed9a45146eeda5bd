
// A column for each doubling of the wait, on one scale for every row, so that rows compare.

const HISTOGRAM_HEIGHT = 86;

/** @type {(ns: number) => number} */
const doublingOf = (ns) => Math.floor(Math.log2(Math.max(ns, 1)));

/** @type {(figures: Figures, scale: Figures) => void} */
function showHistogram(figures, scale) {
	const doublings = scale.histogram.map(([lower]) => doublingOf(lower));
	const first = doublings[0] ?? 0;
	/** @type {number[]} */
	const counts = new Array(Math.max(first, ...doublings) - first + 1).fill(0);
	for (const [lower, count] of figures.histogram)
		counts[doublingOf(lower) - first] += count;

	const highest = Math.max(1, ...counts);
	byId("histogram").replaceChildren(...counts.map((count, i) => {
		const lower = first + i ? 2 ** (first + i) : 0;
		const column = element("div", "column");
		const slot = element("div", "", element("span", "count-of-waits", count ? countText(count) : ""),
			column, element("span", "quiet", timeText(lower, true)));
		column.style.height = `${count && Math.max(1, (HISTOGRAM_HEIGHT * count) / highest)}px`;
		slot.title = `${timeText(lower)} to ${timeText(2 ** (first + i + 1))}: ${counted(count, "wait")}`;
		return slot;
	}));
}
