"""What a reader does with a page, in any browser."""

import json
from abc import ABC, abstractmethod

WIDTH, HEIGHT = 1360, 1400
TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Page(ABC):
    """The mouse and the keyboard are the browser's own, and not events that a script makes up."""

    @abstractmethod
    def open(self, path):
        """Returns once the file is loaded."""

    @abstractmethod
    def back(self):
        """Returns once the page before this one is shown again."""

    @abstractmethod
    def evaluate(self, expression):
        """The value of some JavaScript, or of the promise that it gives."""

    @abstractmethod
    def mouse(self, x, y, click=False):
        """Moves it to a place in the window."""

    @abstractmethod
    def press(self, key):
        """The key is a character, or has its name in the DOM."""

    @abstractmethod
    def insert(self, text):
        """Types into the field that has the focus."""

    @abstractmethod
    def resize(self, width=WIDTH, height=HEIGHT):
        """Sets the size of the window's content."""

    @abstractmethod
    def fetched(self):
        """The address of each request since the page was opened."""

    @abstractmethod
    def errors(self):
        """The exceptions and error messages since the page was opened."""

    def settle(self):
        self.evaluate(TWO_FRAMES)

    def each(self, selector, expression):
        """An expression's value for each element `e` that the selector matches and that is shown."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.filter(e => e.checkVisibility()).map(e => {expression})")

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def text(self, selector):
        return "".join(self.texts(selector))

    def locate(self, selector, across=0.5, down=None):
        """Scrolls to an element, and gives the place at a fraction of its width and some pixels from its top."""
        box = self.evaluate(
            f"{{ const e = document.querySelector({json.dumps(selector)});"
            "e.scrollIntoView({block: 'nearest'}); e.getBoundingClientRect().toJSON() }"
        )
        return {"x": box["x"] + across * box["width"], "y": box["y"] + (down or box["height"] / 2)}

    def point(self, *where):
        at = self.locate(*where)
        self.mouse(**at)
        return at

    def click(self, *where):
        self.mouse(**self.locate(*where), click=True)

    def type(self, selector, text):
        """Replaces what is in a field."""
        self.click(selector, 0.1)
        self.evaluate("document.activeElement.select()")
        self.insert(text)
