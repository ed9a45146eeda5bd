
// The flame graph, root at the top. It is a canvas, since an element a box is too slow to zoom.

const BOX_HEIGHT = 20;
const NARROWEST_BOX = 2;
const NARROWEST_LABEL = 30;
// Beyond any stack that lockstat records, and within the height that browsers allow a canvas.
const DEEPEST_BOX = 400;

/** @type {Box} */
const ROOT_BOX = { kind: "other", name: "all", dso: null };

/**
 * Where a node is drawn. A `rest` stands for those of its children that are too narrow to draw.
 * @typedef {{node: TreeNode, x: number, width: number, depth: number, rest?: TreeNode[]}} Place
 */

class Flame {
	/** @param {Box[]} boxes */
	constructor(boxes) {
		this.boxes = boxes;
		this.canvas = /** @type {HTMLCanvasElement} */ (byId("flame"));
		/** @type {Stack[]} */
		this.stacks = [];
		this.root = this.focus = treeOf([], false);
		this.matched = matchBoxes(boxes, "");
		/** @type {Place[]} */
		this.places = [];

		this.canvas.addEventListener("click", (event) => this.click(this.placeAt(event)));
		this.canvas.addEventListener("mousemove", (event) => this.showTip(event));
		this.canvas.addEventListener("mouseleave", () => (byId("tip").hidden = true));
		this.canvas.addEventListener("keydown", (event) => this.step(event));
		byId("reset").addEventListener("click", () => this.zoom(this.root));
		byId("invert").addEventListener("change", () => this.show(this.stacks));
		byId("search").addEventListener("input", () => {
			this.matched = matchBoxes(boxes, inputById("search").value);
			this.draw();
		});
		addEventListener("resize", () => this.draw());
		matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
	}

	/** @type {(stacks: Stack[]) => void} */
	show(stacks) {
		this.stacks = stacks;
		this.root = treeOf(stacks, inputById("invert").checked);
		this.zoom(this.root);
	}

	/** @type {(node: TreeNode) => void} */
	zoom(node) {
		this.focus = node;
		byId("tip").hidden = true;
		byId("zoom").textContent = `${this.boxOf(node).name}: ${this.figuresText([node])}`;
		byId("reset").toggleAttribute("disabled", node === this.root);
		this.draw();
	}

	/** @type {(place: Place | undefined) => void} */
	click(place) {
		if (place)
			this.zoom(place.rest?.[0] ?? place.node);
	}

	/** @type {(event: KeyboardEvent) => void} */
	step(event) {
		const siblings = this.focus.parent?.children ?? [];
		const at = siblings.indexOf(this.focus);
		const next = {
			ArrowUp: this.focus.parent,
			ArrowDown: this.focus.children[0],
			ArrowLeft: siblings[at - 1],
			ArrowRight: siblings[at + 1],
		}[event.key];
		if (next) {
			event.preventDefault();
			this.zoom(next);
		}
	}

	/** @type {(node: TreeNode) => Box} */
	boxOf(node) {
		return this.boxes[node.box] ?? ROOT_BOX;
	}

	/** @type {(nodes: TreeNode[]) => string} */
	figuresText(nodes) {
		const ns = nodes.reduce((sum, node) => sum + node.ns, 0);
		const waits = nodes.reduce((sum, node) => sum + node.waits, 0);
		return `${timeText(ns)} (${shareText(ns, this.root.ns)}), ${counted(waits, "wait")}`;
	}

	/** @type {(event: MouseEvent) => Place | undefined} */
	placeAt({ offsetX, offsetY }) {
		const level = Math.floor(offsetY / BOX_HEIGHT);
		return this.places.find(({ x, width, depth }) => depth === level && offsetX >= x && offsetX < x + width);
	}

	/** @type {(event: MouseEvent) => void} */
	showTip(event) {
		const place = this.placeAt(event);
		const tip = byId("tip");
		tip.hidden = !place;
		if (!place)
			return;
		const { name, dso } = place.rest ? { name: counted(place.rest.length, "narrow frame"), dso: null } : this.boxOf(place.node);
		tip.replaceChildren(element("strong", "", name), element("div", "quiet", dso ?? ""),
			element("div", "", this.figuresText(place.rest ?? [place.node])));
		const below = event.clientY + 18;
		tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
		tip.style.top = `${below + tip.offsetHeight > innerHeight ? event.clientY - tip.offsetHeight - 8 : below}px`;
	}

	/** @type {(fullWidth: number) => Place[]} */
	layOut(fullWidth) {
		const scale = fullWidth / (this.focus.ns || 1);
		/** @type {Place[]} */
		const places = [{ node: this.focus, x: 0, width: fullWidth, depth: this.focus.depth }];
		// The list grows while it is walked, a level at a time.
		for (const { node, x: left, depth, rest } of places) {
			if (rest || depth >= DEEPEST_BOX)
				continue;
			const wide = node.children.filter(({ ns }) => ns * scale >= NARROWEST_BOX);
			const narrow = node.children.slice(wide.length);
			let x = left;
			for (const child of wide) {
				places.push({ node: child, x, width: child.ns * scale, depth: depth + 1 });
				x += child.ns * scale;
			}
			const width = narrow.reduce((sum, { ns }) => sum + ns * scale, 0);
			if (width >= NARROWEST_BOX)
				places.push({ node, x, width, depth: depth + 1, rest: narrow });
		}
		for (let node = this.focus.parent; node; node = node.parent)
			places.push({ node, x: 0, width: fullWidth, depth: node.depth });
		return places;
	}

	/** @type {(place: Place) => boolean} */
	isMatch({ node, rest }) {
		if (!rest)
			return this.matched[node.box];
		return rest.some(({ stacks }) => stacks.some(({ boxes }) =>
			boxes.some((box, depth) => depth >= node.depth && this.matched[box])));
	}

	/** @type {() => (place: Place) => string} */
	palette() {
		const style = getComputedStyle(this.canvas);
		const names = ["kernel", "user", "task", "match", "saturation", "lightness"];
		const theme = Object.fromEntries(names.map((name) => [name, Number(style.getPropertyValue(`--${name}`))]));
		const searching = inputById("search").value !== "";
		return (place) => {
			const { kind } = place.rest ? ROOT_BOX : this.boxOf(place.node);
			// Neighbours differ a little, and a function looks the same wherever it is.
			const shade = ((place.node.box + 1) * 7) % 11 - 5;
			if (searching && this.isMatch(place))
				return `hsl(${theme.match} ${theme.saturation + 15}% ${theme.lightness}%)`;
			if (kind === "other")
				return `hsl(215 8% ${theme.lightness}%)`;
			return `hsl(${theme[kind] + 2 * shade} ${theme.saturation / (searching ? 3 : 1)}% ${theme.lightness + shade / 2}%)`;
		};
	}

	/** @type {(pen: CanvasRenderingContext2D, place: Place, letterWidth: number) => void} */
	drawLabel(pen, { node, x, width, depth, rest }, letterWidth) {
		const name = rest ? `${countText(rest.length)} more` : this.boxOf(node).name;
		const room = Math.floor((width - 8) / letterWidth);
		const label = name.length > room ? `${name.slice(0, room - 1)}…` : name;
		pen.fillText(label, x + 4, (depth + 0.5) * BOX_HEIGHT, width - 8);
	}

	/** @type {() => void} */
	draw() {
		const { canvas } = this;
		const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
		const colourOf = this.palette();
		this.places = this.layOut(canvas.clientWidth);

		const levels = this.places.reduce((most, { depth }) => Math.max(most, Math.min(depth, DEEPEST_BOX) + 1), 0);
		// If it shrank on a zoom, the page would scroll away under the pointer.
		const height = Math.max(levels * BOX_HEIGHT, this.focus === this.root ? 0 : canvas.clientHeight);
		canvas.style.height = `${height}px`;
		canvas.width = canvas.clientWidth * devicePixelRatio;
		canvas.height = height * devicePixelRatio;
		pen.scale(devicePixelRatio, devicePixelRatio);
		for (const place of this.places) {
			pen.globalAlpha = place.depth < this.focus.depth ? 0.5 : 1;
			pen.fillStyle = colourOf(place);
			pen.fillRect(place.x, place.depth * BOX_HEIGHT, place.width - 1, BOX_HEIGHT - 1);
		}

		pen.globalAlpha = 1;
		pen.fillStyle = getComputedStyle(canvas).color;
		pen.font = "12px ui-monospace, monospace";
		pen.textBaseline = "middle";
		const letterWidth = pen.measureText("m").width;
		for (const place of this.places.filter(({ width }) => width >= NARROWEST_LABEL))
			this.drawLabel(pen, place, letterWidth);
		this.showMatches();
	}

	/** @type {() => void} */
	showMatches() {
		const ns = inputById("search").value ? matchedTime(this.root, this.matched) : null;
		byId("matched").textContent = ns === null ? "" : `matched ${timeText(ns)} (${shareText(ns, this.root.ns)})`;
	}
}
