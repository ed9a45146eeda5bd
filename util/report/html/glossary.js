
// What the names in brackets mean. Those in the table are explained under it, and the rest at the end.

/** @type {(terms: Term[]) => HTMLElement[]} */
const termLines = (terms) => terms.flatMap(({ name, key, meaning }) =>
	[element("dt", "", element("code", "", name), key ? ` ${key}` : ""), element("dd", "", meaning)]);

/** @type {(report: Report, table: Rows) => void} */
function showGlossary({ glossary, notes }, { headings, rows }) {
	/** @type {(name: string, column: number) => Term | undefined} */
	const termOf = (name, column) => glossary.find((term) => term.name === name && [null, headings[column].title].includes(term.key));
	const inTable = new Set(rows.flatMap(({ cells }) => cells.map(termOf)));
	const others = glossary.filter((term) => !inTable.has(term));
	byId("row-terms").replaceChildren(...termLines(glossary.filter((term) => inTable.has(term))));
	byId("other-terms").replaceChildren(...termLines(others));
	byId("names").hidden = !others.length && !notes.gaps;
	showText("gaps", notes.gaps);
}
