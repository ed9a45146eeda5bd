
// The flame graph's tree. A node's children are only worked out once it is wide enough to be seen,
// so the cost follows the size of the picture rather than that of the profile.

class TreeNode {
	/**
	 * @param {?TreeNode} parent
	 * @param {number} box its number in the report, or -1 for the root
	 */
	constructor(parent, box) {
		this.parent = parent;
		this.box = box;
		/** @type {number} */
		this.depth = parent ? parent.depth + 1 : 0;
		this.ns = 0;
		this.waits = 0;
		/** @type {Stack[]} those that pass through it */
		this.stacks = [];
		/** @type {?TreeNode[]} */
		this.known = null;
	}

	/** @type {(stack: Stack) => void} */
	add(stack) {
		this.ns += stack.ns;
		this.waits += stack.waits;
		this.stacks.push(stack);
	}

	/** @returns {TreeNode[]} the widest first */
	get children() {
		if (this.known)
			return this.known;
		/** @type {Map<number, TreeNode>} */
		const byBox = new Map();
		for (const stack of this.stacks) {
			const box = stack.boxes[this.depth];
			if (box === undefined)
				continue;
			if (!byBox.has(box))
				byBox.set(box, new TreeNode(this, box));
			byBox.get(box)?.add(stack);
		}
		this.known = [...byBox.values()].sort((a, b) => b.ns - a.ns);
		return this.known;
	}
}

/** @type {(stacks: Stack[], inverted: boolean) => TreeNode} */
function treeOf(stacks, inverted) {
	const root = new TreeNode(null, -1);
	for (const stack of stacks)
		root.add(inverted ? { ...stack, boxes: [...stack.boxes].reverse() } : stack);
	return root;
}

/**
 * The time of the stacks with a match in them, each once however many it has.
 * @type {(stacks: Stack[], matched: boolean[]) => number}
 */
function matchedTime(stacks, matched) {
	return stacks.reduce((sum, { ns, boxes }) => sum + (boxes.some((box) => matched[box]) ? ns : 0), 0);
}
