"""The tests of the HTML report again, in Firefox."""

from functools import partial

from tests.viewers import firefox
from tests.viewers.html_case import PageCase
from tests.viewers.test_html import Colours, Using
from tests.viewers.test_html_findings import Explaining


class Firefox(Using, Explaining, Colours, PageCase):
    scheme = "light"
    start_browser = firefox.Firefox


class FirefoxInTheDark(Colours, PageCase):
    scheme = "dark"
    start_browser = partial(firefox.Firefox, scheme=scheme)
