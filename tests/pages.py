"""Reading reports back, and a name that would act in a page, a template, a plot or a spreadsheet."""

from html.parser import HTMLParser

NAME = "=cmd|'/C x'!A0 <script>alert(\"x\")</script> {{ 7*7 }} $\\nope{a$ &amp;"

_TAGS = [
    "html",
    "head",
    "meta",
    "title",
    "style",
    "body",
    "main",
    "section",
    "div",
    "span",
    "h1",
    "h2",
    "p",
    "strong",
    "ul",
    "li",
    "dl",
    "dt",
    "dd",
    "pre",
    "details",
    "summary",
    "figure",
    "img",
    "figcaption",
    "table",
    "thead",
    "tbody",
    "tr",
    "th",
    "td",
]
_EMPTY = ("meta", "img")


class Page(HTMLParser):
    """`text` is all that a reader sees, and `parts` has the text under each id, class and tag."""

    def __init__(self, html):
        super().__init__()
        self.text, self.parts, self.images, self._open = "", {}, [], []
        self.feed(html)
        assert not self._open

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        assert tag in _TAGS
        assert not any(name == "href" or name.startswith("on") for name in attrs)
        if "src" in attrs:
            assert attrs["src"].startswith("data:image/png;base64,")
            self.images.append(attrs["src"])
        if tag not in _EMPTY:
            self._open.append([tag, *attrs.get("id", "").split(), *attrs.get("class", "").split()])

    def handle_endtag(self, tag):
        assert self._open.pop()[0] == tag

    def handle_data(self, data):
        names = {name for names in self._open for name in names}
        for name in names:
            self.parts[name] = self.parts.get(name, "") + data
        if "style" in names:
            assert "url(" not in data
            assert "@import" not in data
        elif "head" not in names:
            self.text += data


def read_page(path):
    return Page(path.read_text(encoding="utf-8"))
