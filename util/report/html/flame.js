
// The flame graph, root at the top. It is a canvas, since an element a box is too slow to zoom.

const BOX_HEIGHT = 20;
const NARROWEST_BOX = 2;
const NARROWEST_LABEL = 30;
// Beyond any stack that lockstat records, and within the height that browsers allow a canvas.
const DEEPEST_BOX = 400;

/** @type {Record<string, string>} */
const FLAME_TITLES = { waiters: "Where the waiters were", holders: "Where the holders were" };

/**
 * Where a node is drawn. A `rest` stands for those of its children that are too narrow to draw.
 * @typedef {{node: TreeNode, x: number, width: number, depth: number, rest?: TreeNode[]}} Place
 */

class Flame {
	/** @param {Report} report */
	constructor(report) {
		this.report = report;
		this.canvas = /** @type {HTMLCanvasElement} */ (byId("flame"));
		/** @type {Box} */
		this.rootBox = { kind: "other", name: "all", dso: null };
		/** @type {?Set<number>} the rows that are shown, unless all are */
		this.rows = null;
		this.root = this.focus = treeOf([], false);
		/** @type {?boolean[]} whether each box matches, while there is a search */
		this.matched = null;
		/** @type {Place[]} */
		this.places = [];

		this.canvas.addEventListener("click", (event) => this.click(this.placeAt(event)));
		this.canvas.addEventListener("mousemove", (event) => this.describe(event));
		this.canvas.addEventListener("mouseleave", hideTip);
		this.canvas.addEventListener("keydown", (event) => this.step(event));
		byId("reset").addEventListener("click", () => this.zoom(this.root));
		byId("invert").addEventListener("input", () => this.rebuild());
		byId("sides").addEventListener("input", () => this.rebuild());
		byId("search").addEventListener("input", () => {
			this.search();
			this.draw();
		});
		addEventListener("resize", () => this.draw());
		matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
	}

	/** @type {(rows: ?number[], rootName: string) => void} */
	show(rows, rootName) {
		this.rows = rows && new Set(rows);
		this.rootBox.name = rootName;
		this.rebuild();
	}

	/** @type {(side: string) => Stack[]} */
	stacksOf(side) {
		const stacks = this.report.stacks[/** @type {"waiters" | "holders"} */ (side)] ?? [];
		return stacks.filter(({ row }) => this.rows?.has(row) ?? true);
	}

	/** @type {() => void} */
	rebuild() {
		const inverted = inputById("invert").checked;
		byId("flame-title").textContent = FLAME_TITLES[chosenIn("sides")];
		byId("calls").textContent = inverted ? "was called by those below it" : "calls those below it";
		this.root = treeOf(this.stacksOf(chosenIn("sides")), inverted);
		this.search();
		this.zoom(this.root);
	}

	/** @type {() => void} */
	search() {
		const query = parseQuery(inputById("search").value);
		this.matched = query?.matches ? this.report.boxes.map((box) => boxMatches(box, query)) : null;
		byId("matched").textContent = query && (this.matched ? this.matchesText(this.matched) : NOT_A_PATTERN);
	}

	/** @type {(matched: boolean[]) => string} */
	matchesText(matched) {
		const ns = matchedTime(this.root.stacks, matched);
		if (ns)
			return `matched ${timeText(ns)} (${shareText(ns, this.report.totals.wait_total_ns)})`;
		const side = Object.keys(this.report.stacks).find((each) => matchedTime(this.stacksOf(each), matched));
		return side ? `no frame matches here, but some of the ${side}' do` : "no frame matches";
	}

	/** @type {(node: TreeNode) => void} */
	zoom(node) {
		this.focus = node;
		hideTip();
		byId("zoom").textContent = `${briefName(this.boxOf(node))}: ${this.figuresText([node])}`;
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
		return this.report.boxes[node.box] ?? this.rootBox;
	}

	/** @type {(nodes: TreeNode[]) => string} */
	figuresText(nodes) {
		const ns = nodes.reduce((sum, node) => sum + node.ns, 0);
		const waits = nodes.reduce((sum, node) => sum + node.waits, 0);
		return `${timeText(ns)} (${shareText(ns, this.report.totals.wait_total_ns)} of all waiting), ${counted(waits, "wait")}`;
	}

	/** @type {(event: MouseEvent) => Place | undefined} */
	placeAt({ offsetX, offsetY }) {
		const level = Math.floor(offsetY / BOX_HEIGHT);
		return this.places.find(({ x, width, depth }) => depth === level && offsetX >= x && offsetX < x + width);
	}

	/** @type {(event: MouseEvent) => void} */
	describe(event) {
		const place = this.placeAt(event);
		if (!place)
			return hideTip();
		const { name, dso } = place.rest ? { name: counted(place.rest.length, "narrow frame"), dso: null } : this.boxOf(place.node);
		showTip(event, element("strong", "", name), element("div", "quiet", dso ?? ""),
			element("div", "", this.figuresText(place.rest ?? [place.node])));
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
			return Boolean(this.matched?.[node.box]);
		return rest.some(({ stacks }) => stacks.some(({ boxes }) =>
			boxes.some((box, depth) => depth >= node.depth && this.matched?.[box])));
	}

	/** @type {() => (place: Place) => string} */
	palette() {
		const style = getComputedStyle(this.canvas);
		const names = ["kernel", "user", "task", "cause", "match", "saturation", "lightness"];
		const theme = Object.fromEntries(names.map((name) => [name, Number(style.getPropertyValue(`--${name}`))]));
		const searching = this.matched !== null;
		return (place) => {
			const { kind } = place.rest ? this.rootBox : this.boxOf(place.node);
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
		const name = rest ? `${countText(rest.length)} more` : briefName(this.boxOf(node));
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
	}
}
