
// A column for each doubling of the wait, on one scale for every row, so that rows compare.

// In a narrower column than this, the labels would run into each other.
const ROOMY_COLUMN = 44;

/** @type {() => void} */
function fitHistogram() {
	const histogram = byId("histogram");
	histogram.classList.toggle("crowded", histogram.clientWidth < ROOMY_COLUMN * histogram.children.length);
}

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
	byId("percentiles").textContent = figures.contended ?
		`median ${timeText(figures.wait_p50_ns)}, 99th percentile ${timeText(figures.wait_p99_ns)}` :
		"This time is part of waits that are counted in other rows.";
	byId("histogram").replaceChildren(...counts.map((count, i) => {
		const lower = first + i ? 2 ** (first + i) : 0;
		const slot = element("div", "", element("span", "count-of-waits", count ? countText(count) : ""),
			element("div", count ? "column" : ""), element("span", "quiet", timeText(lower, true)));
		slot.style.setProperty("--part", String(count / highest));
		slot.title = `${timeText(lower)} to ${timeText(2 ** (first + i + 1))}: ${counted(count, "wait")}`;
		return slot;
	}));
	fitHistogram();
}
