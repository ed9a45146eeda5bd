
// The keyboard: the page's shortcuts, and lists that are one stop for Tab.

/** @type {Record<string, (at: number) => number>} */
const MOVES = {
	ArrowDown: (at) => at + 1,
	ArrowUp: (at) => at - 1,
	PageDown: (at) => at + 10,
	PageUp: (at) => at - 10,
	Home: () => 0,
	End: () => Infinity,
};

/** @type {(event: KeyboardEvent) => boolean} */
const isForBrowser = ({ ctrlKey, altKey, metaKey }) => ctrlKey || altKey || metaKey;

/**
 * Makes one element of a list the one that Tab stops at.
 * @type {(list: HTMLElement, stop: ?HTMLElement) => void}
 */
function setTabStop(list, stop) {
	list.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
	stop?.setAttribute("tabindex", "0");
}

/**
 * Lets the arrow keys move among the items of a list. `linesOf` gives those, a line at a time.
 * @type {(list: HTMLElement, linesOf: () => HTMLElement[][]) => void}
 */
function moveWithArrows(list, linesOf) {
	list.addEventListener("focusin", ({ target }) => {
		const item = linesOf().flat().find((each) => each === target);
		if (item)
			setTabStop(list, item);
	});
	list.addEventListener("keydown", (event) => {
		const lines = linesOf();
		const item = /** @type {HTMLElement} */ (event.target);
		const at = lines.findIndex((line) => line.includes(item));
		const sideways = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
		if (at < 0 || isForBrowser(event))
			return;
		if (sideways && lines[at].length > 1)
			lines[at][lines[at].indexOf(item) + sideways]?.focus();
		else if (Object.hasOwn(MOVES, event.key))
			lines[Math.max(0, Math.min(MOVES[event.key](at), lines.length - 1))][0].focus();
		else
			return;
		event.preventDefault();
	});
}

/**
 * Only a field for text keeps these keys to itself, and Esc empties it first.
 * @type {(zoomOut: () => void) => void}
 */
function listenForShortcuts(zoomOut) {
	addEventListener("keydown", (event) => {
		const { target, key } = event;
		const field = target instanceof HTMLInputElement && target.type === "search" ? target : null;
		if (isForBrowser(event))
			return;
		if (key === "Escape" && field?.value) {
			field.value = "";
			field.dispatchEvent(new Event("input", { bubbles: true }));
		} else if (key === "Escape") {
			zoomOut();
		} else if (key === "/" && !field) {
			event.preventDefault();
			inputById("search").focus();
			inputById("search").select();
		}
	});
}
