"""The manual as data: its pages, their blocks, spans, links and tables, and the commands in a shell block."""

import re
import shlex
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import tree_sitter_bash
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.anchors import anchors_plugin
from tree_sitter import Language, Parser, Query, QueryCursor

ROOT = Path(__file__).resolve().parents[4]
SHELLS = ("sh", "bash")
_BASH = Language(tree_sitter_bash.language())
_MARKDOWN = MarkdownIt().enable("table").use(anchors_plugin, max_level=6)


@dataclass(frozen=True)
class Block:
    """`follows` is the block just before it, with no prose between them."""

    place: str
    language: str
    text: str
    is_exempt: bool
    follows: "Block | None"

    @property
    def commands(self):
        return commands_in(self.text) if self.language in SHELLS else []

    @property
    def file(self):
        """The file that the reader is told to add it to."""
        named = re.match(r"# (\w+\.yaml)\b", self.text)
        return named and named[1]


@dataclass
class Page:
    """A row is its cells' Markdown, by their headers."""

    path: Path
    blocks: list[Block] = field(default_factory=list)
    spans: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)
    rows: list[dict[str, str]] = field(default_factory=list)


@cache
def read_page(path):
    page = Page(path)
    for node in SyntaxTreeNode(_MARKDOWN.parse(path.read_text(encoding="utf-8"))).walk():
        match node.type:
            case "fence" | "code_block":
                before = node.previous_sibling or node.parent
                is_exempt = before.type == "html_block" and before.content.startswith("<!-- not run: ")
                follows = page.blocks[-1] if before.type == "fence" else None
                place = f"{path.name}:{node.map[0] + 1}"
                page.blocks.append(Block(place, node.info, node.content, is_exempt, follows))
            case "code_inline":
                page.spans.append(node.content)
            case "link" | "image":
                page.links.append(node.attrs.get("href") or node.attrs["src"])
            case "heading":
                page.anchors.append(node.attrs["id"])
            case "table":
                rows = (row for part in node.children for row in part.children)
                header, *body = ([cell.children[0].content for cell in row.children] for row in rows)
                page.rows += [dict(zip(header, row, strict=True)) for row in body]
    return page


def commands_in(script):
    """The words of every command, those in pipes and substitutions included. Nothing is expanded."""
    tree = Parser(_BASH).parse(script.encode()).root_node
    assert not tree.has_error, f"bash cannot parse {script!r}"
    query = Query(_BASH, "[(command) (declaration_command) (program (variable_assignment))] @command")
    nodes = sorted(QueryCursor(query).captures(tree).get("command", []), key=lambda node: node.start_byte)
    return [tuple(" ".join(shlex.split(word.text.decode())) for word in node.children) for node in nodes]


def contents():
    """The pages that the README's table lists, in its order."""
    cells = [row["Page"] for row in read_page(ROOT / "README.md").rows if "Page" in row]
    return [ROOT / _MARKDOWN.parseInline(cell)[0].children[0].attrs["href"] for cell in cells]


@cache
def source_text():
    """All that the project builds and runs, but for its tests."""
    patterns = ("src/*/push_*/**/*.py", "src/*/launch/*", "src/*/environment/*", "scripts/*", "docker/*")
    files = [path for pattern in patterns for path in ROOT.glob(pattern) if path.is_file()]
    return "\n".join(path.read_text(encoding="utf-8") for path in files)


PAGES = [
    read_page(path)
    for path in dict.fromkeys([ROOT / "README.md", *contents(), *sorted(ROOT.glob("docs/*.md"))])
]
BLOCKS = [block for page in PAGES for block in page.blocks]
