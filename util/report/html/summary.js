
// What was traced, the totals, and all that makes them less than the truth.

/** @type {Record<string, (count: number) => string>} */
const LOSSES = {
	stack: (count) => `${counted(count, "wait")} without a stack, under [no stack].`,
	table: (count) => `${counted(count, "wait")} without a row, under [other].`,
	slot: (count) => `${counted(count, "wait")} dropped for want of a slot.`,
	other: (count) => `${counted(count, "wait")} lost for a cause that only a newer lockstat can name.`,
	input: (count) => `${counted(count, "record")} lost by perf.`,
	missed_events: (count) => `${counted(count, "lock event")} skipped by the kernel, machine-wide.`,
};

/** @type {(value: unknown) => string} */
function metaText(value) {
	if (Array.isArray(value))
		return value.map(metaText).join(" ");
	if (value && typeof value === "object")
		return Object.entries(value).map(([name, item]) => (item === true ? name : `${name}: ${metaText(item)}`)).join("; ");
	return String(value ?? "");
}

/** @type {(meta: Report["meta"]) => void} */
function showFacts(meta) {
	const scope = meta.scope?.all_cpus ? "the whole machine" : metaText(meta.scope);
	const facts = [
		["", meta.start], ["Linux ", meta.kernel], ["CPUs: ", meta.cpus], ["locks: ", [meta.locks].flat().map(metaText).join(", ")],
		["by ", [meta.aggregate].flat().map(metaText).join(", ")], ["filtered by ", meta.filters], ["exit status ", meta.exit_status],
	];
	document.title = `lockstat: ${scope}`;
	byId("scope").textContent = scope;
	byId("facts").textContent = facts
		.filter(([, value]) => metaText(value))
		.map(([label, value]) => label + metaText(value))
		.join(" · ");
}

/** @type {(report: Report) => void} */
function showTotals({ meta, totals, lost, all_rows }) {
	byId("totals").hidden = !all_rows;
	const tiles = [
		["total wait", timeText(totals.wait_total_ns)],
		["waits", countText(totals.contended)],
		["traced for", timeText(meta.duration_ns ?? 0)],
		["median wait", timeText(totals.wait_p50_ns)],
		["longest wait", timeText(totals.wait_max_ns)],
		["unfinished", countText(totals.unfinished)],
		["lost", countText(lost.total)],
	];
	for (const [title, value] of tiles)
		byId("totals").append(element("div", "", element("dt", "", title), element("dd", "", value)));
}

/**
 * Warnings come before the findings, and the other notices after them.
 * @type {(level: "" | "warning", text: ?string) => void}
 */
function notice(level, text) {
	if (text)
		byId(level ? "warnings" : "notices").append(element("p", `notice ${level || "quiet"}`, text));
}

/** @type {(report: Report) => void} */
function showNotices({ meta, lost, notes, tables: [{ rows }], all_rows, unsure }) {
	notice("warning", notes.cut && `Read this report with care: ${notes.cut}.`);
	notice("warning", Object.keys(LOSSES).filter((cause) => lost[cause]).map((cause) => LOSSES[cause](lost[cause])).join(" "));
	if (meta.perf_data?.left_out)
		notice("warning", `Left out ${counted(Number(metaText(meta.perf_data.left_out)), "wait")} with no recorded end.`);
	if (meta.truncated)
		notice("warning", "The profile was trimmed by -E, so rows and their waits are missing.");
	if (rows.length < all_rows)
		notice("", `-E kept ${countText(rows.length)} of ${counted(all_rows, "row")} for the table and the flame graph. Their shares are still of all the waiting.`);
	notice("", sentence(notes.idle));
	if (unsure.rows.length)
		notice("", "Unsure sleeps took longer than the waits that are certainly for locks. They are in no total or graph below, and the first of them are near the end of this page.");
	else
		notice("", sentence(notes.unsure));
	for (const note of Array.isArray(meta.notes) ? meta.notes : [])
		notice("", metaText(note));
}

/** @type {(name: unknown, tid: unknown) => string} */
const taskText = (name, tid) => metaText(name ?? "[unknown]") + (tid ? ` (${metaText(tid)})` : "");

/** @type {(blocked: unknown) => void} */
function showBlocked(blocked) {
	const waits = Array.isArray(blocked) ? blocked.filter(Boolean) : [];
	byId("blocked").hidden = !waits.length;
	for (const wait of waits) {
		byId("blocked-rows").append(element("tr", wait.deadlock ? "alarm" : "",
			tableCell({ title: "waited", kind: "time" }, timeText(Number(metaText(wait.wait_ns)))),
			tableCell({ title: "waiter", kind: "name" }, taskText(wait.comm, wait.tid)),
			tableCell({ title: "lock", kind: "name" }, metaText(wait.lock ?? wait.addr)),
			tableCell({ title: "type", kind: "word" }, metaText(wait.kind ?? wait.type)),
			tableCell({ title: "held by", kind: "name" }, taskText(wait.owner, wait.owner_tid)),
			element("td", "", wait.deadlock ? `deadlock ${metaText(wait.deadlock)}` : "")));
	}
}

/** @type {(report: Report) => void} */
function showSummary(report) {
	showFacts(report.meta);
	showTotals(report);
	showBlocked(report.meta.blocked);
	showNotices(report);
}
