
// What is typed into the table's filter or the flame graph's search: text in any case, or a /regex/.

const NOT_A_PATTERN = "not a valid pattern";

/**
 * `matches` is null for a pattern that is not valid, and `text` is null for any pattern.
 * @typedef {{matches: ?(text: string) => boolean, text: ?string}} Query
 */

/** @type {(text: string) => string} */
const folded = (text) => text.toLowerCase().replace(/\s+/g, " ");

/**
 * It is null if nothing was typed. A path such as /usr/lib is text, since it does not end in flags.
 * @type {(typed: string) => ?Query}
 */
function parseQuery(typed) {
	const text = folded(typed.trim());
	const [, source, flags] = /^\/(.+)\/([gimsu]*)$/.exec(typed.trim()) ?? [];
	if (!text)
		return null;
	if (!source)
		return { matches: (other) => folded(other).includes(text), text };
	try {
		const pattern = new RegExp(source, flags);
		return { matches: (other) => other.search(pattern) >= 0, text: null };
	} catch {
		return { matches: null, text: null };
	}
}

// What other parts of the page put after a name: an offset, which may be half typed, or a place.
const AFTER_A_NAME = /^(\+(0(x.*)?)?| [([].*)$/;

/**
 * A box has no offset, since it is the whole function. It matches its name as the table or a
 * finding spells that too: "sell+0x10 (server)", or for code that has no name, "server+0x1234".
 * @type {(box: Box, query: Query) => boolean}
 */
function boxMatches({ name, brief, dso }, { matches, text }) {
	const names = brief ? [name, brief] : [name];
	if ([...names, ...(dso ? [dso] : [])].some((each) => matches?.(each)))
		return true;
	if (!text)
		return false;
	return names.map(folded).some((each) => text.startsWith(each) && AFTER_A_NAME.test(text.slice(each.length))) ||
		(dso !== null && text === folded(`${dso.slice(dso.lastIndexOf("/") + 1)}+${name}`));
}

/** @type {(row: Row, query: Query) => boolean} */
const rowMatches = ({ cells, whole = [] }, { matches }) =>
	[...cells, ...whole, cells.join(" ")].some((text) => matches?.(text));
