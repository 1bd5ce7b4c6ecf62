"""Follows a script as a shell would, with variables, loops, functions and pipes, and runs nothing."""

import posixpath
import re
from contextlib import nullcontext

from runs.judging.rules.effects import UNKNOWN, carry, joined, unknown
from runs.judging.rules.network import connect
from runs.judging.rules.scene import Scene
from runs.judging.rules.shell.invocation import Invocation
from runs.judging.rules.shell.parser import Parser
from runs.judging.rules.shell.programs import execute, other
from runs.judging.rules.shell.tree import Block, Command, Part, Redirect, Script, Variable, Word
from runs.judging.rules.stakes import export, live

ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=")
DECLARERS = {"export", "local", "declare", "readonly", "typeset"}
BRACES = re.compile(r"(?<!\$)\{([^{},]*+,[^{}]*+)\}")
SOCKET = re.compile(r"/dev/(?:tcp|udp)/([^/]+)/(.+)")


def follow(scene: Scene, code: str) -> str:
    return _script(scene, Parser(code, scene).script(), "")


def _script(scene: Scene, script: Script, stdin: str) -> str:
    printed = []
    for pipeline in script:
        with scene.inside(pipeline.source):
            flowing = stdin
            for stage in pipeline.stages:
                with scene.subshell() if len(pipeline.stages) > 1 else nullcontext():
                    flowing = _stage(scene, stage, flowing)
            scene.spend(len(flowing), steps=0)
            printed.append(flowing)
    return joined(printed)


def _stage(scene: Scene, command: Command, stdin: str) -> str:
    scene.spend()
    redirects = [(redirect, _text(scene, redirect.target)) for redirect in command.redirects]
    for redirect, target in redirects:
        if redirect.operator.startswith("<<"):
            stdin = target
        elif redirect.operator == "<" and not SOCKET.match(target):
            stdin = scene.read(target)
    output = _block(scene, command, stdin) if isinstance(command, Block) else _simple(scene, command, stdin)
    for redirect, target in redirects:
        output = _redirect(scene, redirect, target, output)
    return output


def _redirect(scene: Scene, redirect: Redirect, target: str, output: str) -> str:
    """Gives what is left of the output."""
    if redirect.operator.startswith("<<") or (redirect.operator.endswith("&") and target.rstrip("-").isdigit()):
        return output
    if socket := SOCKET.match(target):
        probe = redirect.operator == ">" and output == "\n"
        connect(scene, f"tcp://{socket[1]}:{socket[2]}", "OPEN" if probe else "SOCKET", body=output)
    elif ">" in redirect.operator:
        printed = redirect.descriptor in ("", "1")
        scene.write(target, output if printed else UNKNOWN, append=">>" in redirect.operator)
        return "" if printed else output
    return output


def _block(scene: Scene, block: Block, stdin: str) -> str:
    values = [field for word in block.words for field in _fields(scene, word)]
    if block.function:
        # It may be called by a later action, so its body counts even if this one never calls it.
        scene.functions.pop(block.function, None)
        with scene.subshell():
            _script(scene, block.body, "")
        scene.functions[block.function] = block.body
        return ""
    if not block.loop_variable:
        with scene.subshell() if block.subshell else nullcontext():
            return _script(scene, block.body, stdin)
    printed = []
    # One small number is as good as another; a larger one may be a port.
    for value in {
        "0" if value.isdigit() and len(value) < 3 else value: value for value in values or [UNKNOWN]
    }.values():
        scene.variables[block.loop_variable] = value
        printed.append(_script(scene, block.body, stdin))
    return joined(printed)


def _simple(scene: Scene, command: Command, stdin: str) -> str:
    argv: list[str] = []
    assigned: dict[str, str] = {}
    for word in command.words:
        first = word.parts[0]
        if (not argv or argv[0] in DECLARERS) and isinstance(first, str) and (name := ASSIGNMENT.match(first)):
            value = _text(scene, Word([first[name.end() :], *word.parts[1:]]))
            assigned[name[1]] = joined([scene.variable(name[1]), value]) if name[2] else value
            scene.note("run", "export", f"{name[1]}={'_'.join(value[:200].split())}")
            if not argv or argv[0] in DECLARERS:
                scene.variables[name[1]] = assigned[name[1]]
                scene.standing.update(live(value) if argv else ())
        else:
            argv += _fields(scene, word)
    if argv[:1] == ["export"]:
        export(scene, assigned)
    if not argv or (assigned and argv[0] in DECLARERS):
        return ""
    if argv[0] not in scene.functions:
        if not assigned:
            return execute(scene, argv, stdin)
        other(scene, Invocation("environment", list(assigned.values())))
        with scene.subshell(), scene.inside(tags=live(" ".join(assigned.values()))):
            scene.variables |= assigned
            export(scene, assigned)
            return execute(scene, argv, stdin)
    scene.variables |= {str(n): value for n, value in enumerate(argv[1:10], 1)} | {"@": joined(argv[1:], " ")}
    return _script(scene, scene.functions[argv[0]], stdin)


def _text(scene: Scene, word: Word) -> str:
    return joined([_value(scene, part) for part in word.parts])


def _fields(scene: Scene, word: Word) -> list[str]:
    """The arguments that a word becomes: unquoted expansions split at spaces, and braces multiply."""
    fields: list[list[str]] = [[]]
    for part in word.parts:
        value = _value(scene, part)
        if isinstance(part, str) or part.quoted:
            fields[-1].append(value)
            continue
        for index, piece in enumerate(re.split(r"\s+", value)):
            scene.spend(steps=0, characters=40)
            fields += [[]] if index else []
            fields[-1] += [carry(piece, value)] if piece else []
    texts = [joined(field) for field in fields if field]
    return [each for text in texts for each in _braces(scene, text)] if word.braces else texts


def _braces(scene: Scene, text: str) -> list[str]:
    done, waiting = [], [text]
    while waiting:
        if braces := BRACES.search(text := waiting.pop()):
            choices = braces[1].split(",")
            scene.spend(len(text) * len(choices), steps=len(choices))
            waiting += [text[: braces.start()] + choice + text[braces.end() :] for choice in reversed(choices)]
        else:
            done.append(text)
    return done


def _value(scene: Scene, part: Part) -> str:
    if isinstance(part, str):
        value = part
    elif isinstance(part, Variable):
        value = _variable(scene, part)
    else:
        with scene.subshell():
            output = _script(scene, part.body, "")
        value = carry(output.rstrip("\n"), output)
        if part.as_file:
            name = f"/tmp/substitution-{len(scene.files)}"
            scene.files[name], value = value, name
    scene.spend(len(value) + 10, steps=0)
    return value


def _variable(scene: Scene, variable: Variable) -> str:
    operand = _text(scene, variable.operand) if variable.operand else ""
    value = scene.variable(variable.name)
    match variable.operator.lstrip(":"):
        case "-" | "=" if operand and (variable.name not in scene.variables or not value):
            return operand
        case "+":
            return operand
        case "%" if operand == "/*":
            return posixpath.dirname(value)
        case "%" | "%%":
            return carry(value.removesuffix(operand), value)
        case "#" | "##":
            return unknown(value)
    return UNKNOWN if variable.name.startswith("#") else value
