
// The page's fields. A browser that refills them after Back does so without an event, so they are
// marked autocomplete="off", and the page keeps them in its history entry instead.

/**
 * Fills a group with radio buttons. It stays hidden if there is nothing to choose from.
 * @type {(id: string, values: string[], chosen: string) => void}
 */
function offerChoices(id, values, chosen) {
	byId(id).hidden = values.length < 2;
	for (const value of values) {
		const button = Object.assign(document.createElement("input"), {
			type: "radio", name: id, id: `${id}-${value.replace(" ", "-")}`, value, checked: value === chosen,
		});
		button.setAttribute("autocomplete", "off");
		byId(id).append(element("label", "", button, value));
	}
}

/** @type {(id: string) => string} */
const chosenIn = (id) => /** @type {HTMLInputElement} */ (byId(id).querySelector(":checked")).value;

/** @type {() => void} */
function rememberFields() {
	const fields = [...document.querySelectorAll("input")];
	for (const field of fields) {
		const saved = history.state?.[field.id];
		if (field.type === "search")
			field.value = saved ?? "";
		else if (saved)
			field.checked = true;
	}
	addEventListener("input", () => {
		const state = fields.map((field) => [field.id, field.type === "search" ? field.value : field.checked]);
		try {
			history.replaceState(Object.fromEntries(state), "");
		} catch {
			// A browser refuses this in a sandbox, or when it is too frequent. Only Back misses it.
		}
	});
}
