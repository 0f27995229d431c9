"""Describes the Python names that programs, plugins and tools may rely on. docs/python-api.md lists them."""

import ast
import enum
import inspect
import pkgutil
import textwrap
from importlib.metadata import distribution

PACKAGES = ("gateway.", "agent.", "adapters.", "bridges.")
# Every name that these modules define is public, unless it begins with an underscore.
PUBLIC_MODULES = (
    "adapters.base",
    "adapters.errors",
    "adapters.events",
    "adapters.kinds",
    "adapters.profile",
    "adapters.reply",
    "adapters.request",
    "agent.tools.tool",
    "agent.trace",
    "gateway.client",
)
# These are documented, or a tool reaches them through its context.
PUBLIC_NAMES = (
    "agent.browser:Browsers",
    "agent.browser:Tab",
    "agent.knowledge.index:Knowledge",
    "agent.knowledge.index:Store",
    "agent.knowledge.passages:Passage",
    "agent.policy:Policy",
    "agent.ports:Models",
    "agent.sandbox.process:Finished",
    "agent.sandbox.sandbox:Sandbox",
    "agent.settings:AgentSettings",
    "agent.skills.format:SkillFile",
    "agent.skills.library:Library",
    "agent.skills.records:Decision",
    "agent.skills.records:Experience",
    "agent.skills.records:Skill",
    "agent.tools:Context",
    "agent.tools:Failure",
    "agent.tools:Tool",
    "agent.tools:ToolError",
    "agent.tools:tool",
    "agent.tools.web:fetch",
)


def describe_interface():
    """Return the entry points, and the description of each public name."""
    entry_points = {f"{point.group} {point.name}": point.value for point in distribution("hobgate").entry_points}
    names = [*PUBLIC_NAMES, *entry_points.values()]
    for module in PUBLIC_MODULES:
        names += [f"{module}:{name}" for name in names_defined_in(module)]
    return {"entry_points": entry_points, "names": {name: describe(name) for name in sorted(names)}}


def describe(name):
    """Return the parameters of a function, or of each member of a class. What cannot be called has None."""
    value = pkgutil.resolve_name(name)
    if inspect.isfunction(value):
        return {"()": parameters_of(value)}
    if not (inspect.isclass(value) and value.__module__.startswith(PACKAGES)):
        return {}
    members = {member: parameters_of(getattr(value, member, None)) for member in sorted(members_of(value))}
    try:
        return {"()": describe_signature(inspect.signature(value)), **members}
    except ValueError:  # An exception with no constructor of its own has no signature.
        return members


def is_enum_constructor(name, member):
    """Python itself defines an enum's constructor, and its signature differs from one version to the next."""
    return member == "()" and isinstance(pkgutil.resolve_name(name), enum.EnumType)


def names_defined_in(module):
    names = []
    for statement in ast.parse(inspect.getsource(pkgutil.resolve_name(f"{module}:"))).body:
        if isinstance(statement, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            names.append(statement.name)
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            names += [node.id for target in targets for node in ast.walk(target) if is_assigned(node, ast.Name)]
    return [name for name in names if not name.startswith("_")]


def members_of(cls):
    """Return the public methods, fields and attributes, with those inherited from Hobgate's own classes."""
    names = set()
    for base in cls.__mro__:
        if base.__module__.startswith(PACKAGES):
            names |= {*vars(base), *inspect.get_annotations(base)}
            nodes = ast.walk(ast.parse(textwrap.dedent(inspect.getsource(base))))
            assigned = [node for node in nodes if is_assigned(node, ast.Attribute)]
            names |= {node.attr for node in assigned if ast.unparse(node.value) == "self"}
    return {name for name in names if not name.startswith("_")}


def is_assigned(node, kind):
    return isinstance(node, kind) and isinstance(node.ctx, ast.Store)


def parameters_of(value):
    if inspect.isfunction(value) or inspect.ismethod(value):
        return describe_signature(inspect.signature(value))
    return None


def describe_signature(signature):
    """Return one text for each parameter: its name, its kind, and whether a caller must give it."""
    parameters = []
    for parameter in signature.parameters.values():
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        need = "required" if parameter.default is parameter.empty and not is_variadic else "optional"
        parameters.append(f"{parameter.name} {parameter.kind.name.lower()} {need}")
    return parameters


def accepts_every_call(new, old):
    """Return whether each call that fits the parameters `old` also fits `new`."""
    new, old = [text.split() for text in new], [text.split() for text in old]
    old_positions = [name for name, kind, _ in old if kind.startswith("positional")]
    new_positions = [name for name, kind, _ in new if kind.startswith("positional")]
    was_required = {name for name, _, need in old if need == "required"}
    return (
        new_positions[: len(old_positions)] == old_positions
        and {name for name, _, _ in old} <= {name for name, _, _ in new}
        and {name for name, _, need in new if need == "required"} <= was_required
    )
