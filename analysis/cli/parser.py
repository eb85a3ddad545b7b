"""The command line's grammar, made from the options' dataclasses and the registry.

Only the chosen command's options are imported, so ``--help`` answers at once.
"""

from __future__ import annotations

import argparse
import collections
import contextlib
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import alexnet_np
from alexnet_np.kernels.errors import InputError

from .. import registry
from ..registry import Entry
from ..running.common_options import FolderOptions, JobOptions, OutputOptions
from ..running.options import Field, Options
from ..running.slurm import sbatch_options
from . import options

Kinds = Sequence[type[Options]]

#: Each command's line of help, and its options.
_COMMANDS: dict[str, tuple[str, type[Options]]] = {
    "show": ("draw units' sheets", options.ShowOptions),
    "report": ("write index.html, with the unit atlas", options.ReportOptions),
    "classify": ("print the top five classes", options.ClassifyOptions),
    "submit": ("run an experiment as a SLURM array, then its merge", options.SubmitOptions),
    "status": ("say what is done, and what to rerun", FolderOptions),
    "merge": ("join the shards of an experiment", options.MergeOptions),
    "fetch": ("download weights and class names ahead of time", options.FetchOptions),
}
#: The commands by what a user wants to do. Any that is not named here is a standard experiment.
_STANDARD = "Characterise units with standard stimuli"
_GROUPS = {
    "Use your own images and recordings": ["record", "scan", "neurons", "classify"],
    "Look at results": ["report", "show", "circuit", "compare"],
    _STANDARD: [],
    "Ask what units are for, and plan a recording": ["synthesise", "lesion", "shortlist", "export"],
    "Work on a cluster": ["fetch", "submit", "status", "merge"],
}
_DESCRIPTION = "Study the units of AlexNet, HMAX and other networks as one studies neurons."
_WITH_NO_COMMAND = """\
`alexnet-np COMMAND --help` lists a command's options. With no command, it runs
both papers, the boundary assay, their controls, the blur study on ResNet-18,
and the report. These are the options of that run."""


class Call(NamedTuple):
    """What to do: a module of this package, and after a dot its function, if not ``run``."""

    module: str
    arguments: Sequence[Any]


class _Parser(argparse.ArgumentParser):
    """Gets its options, from ``kinds``, only when it is chosen."""

    def __init__(self, *args: Any, kinds: Callable[[], Kinds] = tuple, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.allow_abbrev = False
        self._kinds = kinds

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        for kind in self._kinds():
            for field in kind.fields():
                _add(self, field)
        self._kinds = tuple
        return super().parse_known_args(args, namespace)


def _add(parser: argparse.ArgumentParser, field: Field) -> None:
    option = field.option
    # Every use is kept, under a name of this parser's: a command's would hide those before it.
    name = f"{field.name} {parser.prog}"
    details: dict[str, Any] = {"default": argparse.SUPPRESS, "help": _help(field)}
    if field.kind is bool:
        parser.add_argument(field.flag, dest=name, action="append_const", const=True, **details)
        return
    listed = "{" + ",".join(map(str, option.choices)) + "}" if option.choices else None
    metavar = option.metavar or listed or field.flag[2:].upper()
    details |= {"type": functools.partial(_convert, field), "nargs": field.count}
    details |= {
        "action": "append",
        "metavar": tuple(metavar.split()) if " " in metavar else metavar,
    }
    is_required = field.default is dataclasses.MISSING
    if option.positional:
        if not is_required:
            details |= {"nargs": "*", "default": []}
        parser.add_argument(name, **details)
    else:
        parser.add_argument(*field.flags, dest=name, required=is_required, **details)


def _help(field: Field) -> str:
    default, words = field.default, field.option.help.replace("%", "%%")
    if not words:
        return argparse.SUPPRESS
    if field.kind is bool or default in (None, (), dataclasses.MISSING):
        return words
    values = default if field.count else [default]
    shown = (f"{value:g}" if field.kind is float else str(value) for value in values)
    return f"{words} (default: {' '.join(shown)})"


def _convert(field: Field, text: str) -> Any:
    value: Any = text
    with contextlib.suppress(ValueError):  # the check then says what was expected
        value = field.kind(text)
    try:
        return field.checked_item(value)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _command_kinds(entry: Entry) -> Kinds:
    kind = entry.module("options").CommandOptions
    return [kind] if entry.viewer else [kind, JobOptions]


def _export_kinds(entry: Entry) -> Kinds:
    return [entry.module("options").ExportOptions, options.DestinationOptions]


def _jobs() -> list[str]:
    return [entry.command for entry in registry.EXPERIMENTS if entry.help and not entry.viewer]


def _grammar() -> tuple[_Parser, dict[str, _Parser]]:
    top = _Parser(
        "alexnet-np", "%(prog)s [COMMAND] [options]", kinds=lambda: [options.RoutineOptions]
    )
    top.formatter_class = argparse.RawDescriptionHelpFormatter
    top.add_argument("--version", action="version", version=f"alexnet-np {alexnet_np.__version__}")
    top.set_defaults(_call=("routine", None, lambda: [options.RoutineOptions]))
    commands = top.add_subparsers(metavar="COMMAND", help=argparse.SUPPRESS, prog="alexnet-np")

    def add(
        among: Any,
        name: str,
        line: str,
        module: str,
        entry: Entry | None,
        kinds: Callable[[], Kinds],
    ) -> None:
        parser = among.add_parser(name, help=line, description=line, kinds=kinds)
        parser.set_defaults(_call=(module, entry, kinds))

    for entry in registry.EXPERIMENTS:
        if entry.help:
            module = "view" if entry.viewer else "experiment"
            of_entry = functools.partial(_command_kinds, entry)
            add(commands, entry.command, entry.help, module, entry, of_entry)
    for name, (line, kind) in _COMMANDS.items():
        kinds = [kind, OutputOptions] if name == "submit" else [kind]
        module = f"view.{name}" if name in ("show", "report") else name
        add(commands, name, line, module, None, kinds.copy)
    line = "write a stimulus set as PNG files with a table of labels"
    export = commands.add_parser("export", help=line, description=line)
    sets = export.add_subparsers(metavar="SET", required=True)
    for entry in registry.EXPERIMENTS:
        if entry.exports:
            line = f"the stimuli of `{entry.command}`"
            add(sets, entry.exports, line, "export", None, functools.partial(_export_kinds, entry))
    commands.choices["submit"].usage = "%(prog)s --shards N [options] JOB [the job's options]"
    commands.choices[
        "submit"
    ].epilog = f"JOB is one of {', '.join(_jobs())}. {options.SubmitOptions.__doc__}"
    top.description = _overview({name: x.description for name, x in commands.choices.items()})
    return top, commands.choices


def _overview(lines: dict[str, Any]) -> str:
    """The head of ``--help``, from each command's line."""
    grouped = {name for names in _GROUPS.values() for name in names}
    groups = _GROUPS | {_STANDARD: [name for name in lines if name not in grouped]}
    listed = (
        "\n".join([f"{title}:", *(f"  {name:<12}{lines[name]}" for name in names if name in lines)])
        for title, names in groups.items()
    )
    return "\n\n".join([_DESCRIPTION, *listed, _WITH_NO_COMMAND])


def _uses(*namespaces: argparse.Namespace) -> dict[str, list[Any]]:
    """For each option's name, its value each time that it was given."""
    uses: dict[str, list[Any]] = collections.defaultdict(list)
    for namespace in namespaces:
        for key, values in vars(namespace).items():
            if key != "_call":
                uses[key.split()[0]] += values
    return uses


def _options(parser: _Parser, kind: type[Options], uses: dict[str, list[Any]]) -> Options:
    try:
        return kind(**{f.name: f.joined(uses[f.name]) for f in kind.fields() if f.name in uses})
    except InputError as error:
        parser.error(str(error))


def _call(parser: _Parser, command: argparse.Namespace, uses: dict[str, list[Any]]) -> Call:
    module, entry, kinds = command._call
    taken = {field.name for kind in kinds() for field in kind.fields()}
    if unknown := [f"--{name}" for name in uses if name not in taken]:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    arguments = [_options(parser, kind, uses) for kind in kinds()]
    return Call(module, [entry, *arguments] if entry else arguments)


def _submission(top: _Parser, submit: _Parser, before: list[str], after: list[str]) -> Call:
    """`submit` has three parts: its own options, sbatch's, and a whole command."""
    fields = [*options.SubmitOptions.fields(), *OutputOptions.fields()]
    takes_value = {flag[2:]: field.kind is not bool for field in fields for flag in field.flags}
    try:
        words = sbatch_options.split(after, _jobs(), takes_value | {"help": False})
    except InputError as error:
        submit.error(str(error))
    outer = top.parse_args([*before, "submit", *words.submit])
    if not words.job:
        submit.error(f"expected the job to submit: one of {', '.join(_jobs())}")
    job = top.parse_args(words.job)
    uses = _uses(outer, job)
    settings = _options(submit, options.SubmitOptions, uses)
    for field in settings.fields():
        uses.pop(field.name, None)
    if "shard" in uses:
        submit.error("submit gives each task its --shard: say how many with --shards")
    if "processes" in uses:
        submit.error("submit runs one process in each task: ask for more --shards instead")
    return Call("submit", [settings, words.sbatch, *_call(top, job, uses).arguments])


def parse(argv: Sequence[str]) -> Call:
    """Exits with status 2, and a message, if the words do not fit."""
    top, commands = _grammar()
    words, start = list(argv), 0
    flags = [field.flag for field in options.RoutineOptions.fields() if field.kind is bool]
    while start < len(words) and words[start].startswith("-"):  # options before the command
        start += 1 if "=" in words[start] or words[start] in flags else 2
    if words[start : start + 1] == ["submit"]:
        return _submission(top, commands["submit"], words[:start], words[start + 1 :])
    command = top.parse_args(words)
    return _call(top, command, _uses(command))
