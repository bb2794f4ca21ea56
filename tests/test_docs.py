"""The docs stay true: what is generated is fresh, every stack example works, and every link leads somewhere.

A `yaml` block whose first key is `config:` is a whole stack. One whose first key begins with `warmfleet:` is laid over
examples/minimal.yaml, and one that begins with `warm:` is given to that stack's runner.
"""

import json
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from jsonschema import Draft7Validator
from markdown_it import MarkdownIt

from docs import generate
from warmfleet.config import stack_file, yaml_reader
from warmfleet.fleet.resolve import resolve

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def examples():
    for page in PAGES:
        for token in tokens(page):
            first = re.search(r"^\s*([^#\s]\S*)", token.content, re.MULTILINE)
            if token.info == "yaml" and first and first[1].startswith(("config:", "warmfleet:", "warm:")):
                yield pytest.param(token.content, id=f"{page.name}:{token.map[0] + 1}")


def as_stack(block):
    (example,) = yaml_reader.documents(block, "the example")
    if "config" in example:
        return example
    (minimal,) = yaml_reader.documents((ROOT / "examples" / "minimal.yaml").read_bytes(), "minimal.yaml")
    return {"config": minimal["config"] | ({"warmfleet:runners": {"linux": example}} if "warm" in example else example)}


def anchors(page):
    """As GitHub and GitLab make them from headings."""
    found = tokens(page)
    headings = [found[index + 1].content for index, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("file", generate.files(), ids=lambda file: file.name)
def test_generated_files_are_fresh(file):
    assert file.read_text("utf-8") == generate.files()[file], f"{file.name} is stale. Run: {generate.COMMAND}"


def test_every_described_setting_is_in_the_reference():
    reference = generate.reference()
    for model in generate.schema()["definitions"].values():
        for key, shape in model["properties"].items():
            assert shape.get("description", "") in reference, f"Add the model of {key} to BLOCKS in docs/generate.py."


def test_a_key_links_to_its_own_table_when_two_share_a_model():
    reference = generate.reference()
    assert "| [`secretsFrom`](#managersecretsfromname) |" in reference
    assert "| [`tokenFrom`](#runnersnametokenfrom) |" in reference


@pytest.mark.parametrize("block", list(examples()))
def test_every_stack_example_resolves_and_passes_the_schema(block):
    stack = as_stack(block)
    assert resolve(stack_file.parse(json.dumps(stack), "the example")).runners
    Draft7Validator(generate.schema()).validate(stack)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    broken = []
    for link in (urlsplit(address) for each in inline if (address := each.attrGet("href") or each.attrGet("src"))):
        if link.scheme:
            continue
        target = page.parent / unquote(link.path) if link.path else page
        if not target.exists() or (link.fragment and target.suffix == ".md" and link.fragment not in anchors(target)):
            broken.append(link.geturl())
    assert broken == []
