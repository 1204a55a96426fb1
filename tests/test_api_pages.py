"""The API pages list every public name, and each name has a complete docstring."""

import ast
import pkgutil
import re
import textwrap

import griffe
import pytest

import scorpion_agents
from tests.support import ROOT

MODULES = [
    "scorpion_env",
    "scorpion_env.jax",
    "scorpion_env.kernels",
    "scorpion_env.render",
    "scorpion_agents.sb3",
    "scorpion_agents.tianshou",
    "scorpion_agents.openspiel",
]
PAGES = "\n".join(page.read_text() for page in ROOT.glob("docs/reference/api*.md"))
ON_PAGES = set(re.findall(r"^::: (\S+)", PAGES, re.MULTILINE))
# Users receive these classes but never construct them, so the pages do not show their constructors.
WITHOUT_CONSTRUCTOR = set(re.findall(r"^::: (\S+)\n.*merge_init_into_class: false", PAGES, re.MULTILINE))


@pytest.fixture(scope="module")
def source():
    """Load the source as the site does, without importing it, because some modules need other libraries."""
    loader = griffe.GriffeLoader(search_paths=[ROOT, ROOT / "agents"], docstring_parser="google")
    loader.load("scorpion_env")
    loader.load("scorpion_agents")
    return loader.modules_collection


def sections(thing, *kinds):
    """Return the items in the docstring's sections of these kinds."""
    parsed = thing.docstring.parsed if thing.docstring else []
    return [item for section in parsed if section.kind in kinds for item in section.value]


def listed_attributes(thing):
    return {item.name for item in sections(thing, "attributes")}


def own_members(kind):
    """Return a class's public members, except those that `__init__` sets or a library's base class has."""
    names = {name for name in kind.all_members if name[0] != "_"}
    if init := kind.members.get("__init__"):
        names -= {
            name for name, member in kind.members.items() if init.lineno < member.lineno <= init.endlineno
        }
    for base in (base.canonical_path for parent in (kind, *kind.mro()) for base in parent.bases):
        if base.startswith("tianshou."):  # Tianshou is not installed, and the adapter adds no member.
            return set()
        if "." in base and not base.startswith(("scorpion_", "typing.")):
            names -= set(dir(pkgutil.resolve_name(base)))
    return names


def test_every_public_name_is_on_a_page(source):
    public = {f"{module}.{name}" for module in MODULES for name in source[module].exports}
    public |= {f"scorpion_agents.{name}" for name in scorpion_agents.__all__}
    in_tables = {
        f"{module}.{name}" for module in ON_PAGES & {*MODULES} for name in listed_attributes(source[module])
    }
    assert public - ON_PAGES - in_tables - {*MODULES} == set()


def test_every_class_that_a_public_function_returns_is_on_a_page(source):
    shown = {source[name].canonical_path for name in ON_PAGES}
    returned = {
        getattr(source[name].returns, "canonical_path", "") for name in ON_PAGES if source[name].is_function
    }
    assert {path for path in returned if path.startswith("scorpion_") and source[path].is_class} <= shown


def test_every_name_and_member_has_a_docstring(source):
    bare = [name for name in ON_PAGES if not source[name].docstring]
    for name in ON_PAGES:
        if source[name].is_class:
            kind = source[source[name].canonical_path]
            members = own_members(kind).difference(*map(listed_attributes, (kind, *kind.mro())))
            bare += [f"{name}.{member}" for member in members if not kind.all_members[member].docstring]
    assert sorted(bare) == []


def own_nodes(node):
    """Yield the nodes in a function's body, without entering nested functions and classes."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.FunctionDef | ast.Lambda | ast.ClassDef):
            yield child
            yield from own_nodes(child)


def body_of(function):
    """Return the nodes in a function's body. The `__init__` that a dataclass generates has none."""
    return list(own_nodes(ast.parse(textwrap.dedent(function.source)).body[0])) if function.lineno else []


def summary_faults(thing):
    summary = thing.docstring.value.split("\n\n")[0] if thing.docstring else ""
    if "\n" in summary or not summary.endswith("."):
        yield "needs a summary of one line that ends with a full stop"


def call_faults(function, documents):
    """Yield what the docstrings of `documents` fail to say about a function's parameters and errors."""
    # A dataclass may describe its parameters as attributes.
    kinds = ["parameters", "other parameters", *([] if function.lineno else ["attributes"])]
    described = {item.name.lstrip("*") for thing in documents for item in sections(thing, *kinds)}
    parameters = [parameter.name for parameter in function.parameters]
    for name in parameters:
        if name not in described | {"self", "cls"} and not name.startswith("_"):
            yield f"lacks {name} under Args"
    raises = any(isinstance(node, ast.Raise) and node.exc for node in body_of(function))
    if raises and not any(sections(thing, "raises") for thing in documents):
        yield "lacks Raises"


def function_faults(function):
    yield from summary_faults(function)
    yield from call_faults(function, [function])
    if any(isinstance(node, ast.Yield | ast.YieldFrom) for node in body_of(function)):
        if not sections(function, "yields", "returns"):
            yield "lacks Yields"
    elif str(function.returns) not in ("None", "NoReturn") and not sections(function, "returns", "yields"):
        yield "lacks Returns"


def class_faults(kind, shows_constructor):
    yield from summary_faults(kind)
    init = kind.all_members.get("__init__")
    if init and shows_constructor:
        yield from call_faults(init, [kind, init, *kind.mro()])
    for name in sorted(own_members(kind)):
        member = kind.all_members[name]
        if member.is_function:
            yield from (f"{name} {fault}" for fault in function_faults(member))
        elif "property" in member.labels and member.docstring:
            yield from (f"{name} {fault}" for fault in summary_faults(member))


def faults(thing, shows_constructor=True):
    if thing.is_class:
        return list(class_faults(thing, shows_constructor))
    return list(function_faults(thing)) if thing.is_function else []


@pytest.mark.parametrize("name", sorted(ON_PAGES))
def test_the_docstring_has_a_summary_and_every_section_that_applies(source, name):
    assert faults(source[source[name].canonical_path], name not in WITHOUT_CONSTRUCTOR) == []


COMPLETE = '''
def halve(number: int) -> int:
    """Halve an even number.

    Args:
        number: The number.

    Returns:
        Its half.

    Raises:
        ValueError: If the number is odd.
    """
    if number % 2:
        raise ValueError(number)
    return number // 2
'''


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("an even", "an\n    even", "needs a summary"),
        ("number: The", "other: The", "lacks number under Args"),
        ("Returns:", "Note:", "lacks Returns"),
        ("Raises:", "Note:", "lacks Raises"),
    ],
)
def test_an_incomplete_docstring_is_detected(old, new, fault):
    found = []
    for code in (COMPLETE, COMPLETE.replace(old, new)):
        with griffe.temporary_visited_module(code, docstring_parser="google") as module:
            found += faults(module["halve"])
    assert len(found) == 1
    assert found[0].startswith(fault)
