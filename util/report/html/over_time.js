
// Waiting over time: a column for each step of the run, as high as the average number of threads waiting.

/** @typedef {{start: number, length: number, ns: number, threads: number}} Step */

/**
 * The end of the run may cut the last step short.
 * @type {(series: {step_ns: number, wait_ns: number[]}, duration: number) => Step[]}
 */
function stepsOf({ step_ns, wait_ns }, duration) {
	return wait_ns.map((ns, i) => {
		const start = i * step_ns;
		const length = duration > start ? Math.min(step_ns, duration - start) : step_ns;
		return { start, length, ns, threads: ns / length };
	});
}

/**
 * The least round number that is not below the value.
 * @type {(value: number) => number}
 */
function roundedUp(value) {
	const power = 10 ** Math.floor(Math.log10(value));
	return power * ([1, 2, 3, 4, 5, 6, 8].find((digit) => digit * power >= value) ?? 10);
}

/** @type {(threads: number) => string} */
const threadsText = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;

/** @type {(step: Step) => string} */
const stepText = ({ start, length }) => `${timeText(length)} from ${start ? timeText(start) : "the start"}`;

/** @type {(step: Step, top: number) => HTMLElement} */
function stepColumn(step, top) {
	const slot = element("div", "", element("div", step.ns ? "column" : ""));
	slot.style.flexGrow = String(step.length);
	slot.style.setProperty("--part", String(step.threads / top));
	slot.addEventListener("mousemove", (event) => showTip(event,
		element("strong", "", `${threadsText(step.threads)} waiting on average`),
		element("div", "", `${timeText(step.ns)} of waiting in the ${stepText(step)}`)));
	return slot;
}

/** @type {(report: Report) => void} */
function showOverTime({ over_time, meta }) {
	if (!over_time.wait_ns.some(Boolean))
		return;
	const steps = stepsOf(over_time, Number(metaText(meta.duration_ns)));
	const peak = steps.reduce((most, step) => (step.threads > most.threads ? step : most));
	const top = roundedUp(peak.threads);
	const end = steps.reduce((sum, { length }) => sum + length, 0);
	byId("over-time").hidden = false;
	byId("peak").textContent =
		`The average number of threads waiting. It peaked at ${threadsText(peak.threads)}, in the ${stepText(peak)}.`;
	byId("chart-scale").append(...[top, top / 2, 0].map((threads) => element("span", "", threadsText(threads))));
	byId("chart-times").append(...[0, end / 2, end].map((ns) => element("span", "", ns ? timeText(Math.round(ns)) : "start")));
	byId("steps").append(...steps.map((step) => stepColumn(step, top)));
	byId("steps").addEventListener("mouseleave", hideTip);
}
