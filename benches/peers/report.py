"""Turns the figures that ci/compare gathers into a Markdown table, judged by targets.txt.

report.py needs DEVICE [NAME...]         prints those workloads and the ones that they are compared with
report.py table DEVICE FOLDER [NAME...]  prints the table; FOLDER holds each program's output of all rounds
"""

import sys
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import NamedTuple

PROGRAMS = {"syclone": "syclone", "floor": "bare OpenCL", "peer": "peer"}


class Target(NamedTuple):
    goal: str
    program: str
    workload: str

    def is_met(self, time, base):
        if self.goal.endswith("x"):
            return time * float(self.goal[:-1]) <= base
        return time <= base * (1 + float(self.goal[:-1]) / 100)

    def __str__(self):
        base = self.workload if self.program == "syclone" else PROGRAMS[self.program]
        return f"{self.goal[:-1]}× {base}" if self.goal.endswith("x") else f"within {self.goal[1:]} of {base}"


def rows_of(path):
    """The words of each line that is neither blank nor a comment."""
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line.split() for line in lines if line.strip() and not line.startswith("#")]


def read_targets(device):
    targets = defaultdict(list)
    for workload, where, goal, base in rows_of(Path(__file__).with_name("targets.txt")):
        if where in (device, "both"):
            program, _, other = base.partition(":")
            targets[workload].append(Target(goal, program, other or workload))
    return targets


def read_medians(path):
    times = defaultdict(list)
    for workload, time in rows_of(path):
        times[workload].append(float(time))
    return {workload: median(rounds) for workload, rounds in times.items()}


def unrecorded(workload):
    return workload.removeprefix("replay_")


def needs(targets, names):
    for name in names:
        yield from (name, unrecorded(name), *(target.workload for target in targets[name]))


def figure(medians, program, workload):
    """A program's time or None. The others, where they have no graphs, submit what syclone replays."""
    times = medians[program]
    return times.get(workload, None if program == "syclone" else times.get(unrecorded(workload)))


def verdict(medians, targets, time):
    if not targets:
        return ""
    bases = [figure(medians, target.program, target.workload) for target in targets]
    if time is not None and any(base is not None and t.is_met(time, base) for t, base in zip(targets, bases)):
        return "yes"
    return "not measured" if None in (time, *bases) else "**no**"


def row(medians, targets, workload):
    times = time, *others = [figure(medians, program, workload) for program in PROGRAMS]
    return [
        workload,
        *("" if t is None else f"{t:,.{2 if t < 100 else 0}f}" for t in times),
        *(f"{other / time:,.2f}×" if time and other else "" for other in others),
        ", or ".join(map(str, targets)),
        verdict(medians, targets, time),
    ]


def print_table(targets, folder, names):
    medians = {program: read_medians(folder / program) for program in PROGRAMS}
    measured = dict.fromkeys(workload for times in medians.values() for workload in times)
    if unknown := [name for name in names if name not in measured]:
        sys.exit(f"no program has a workload named {', '.join(unknown)}")
    print("Microseconds per unit. A ratio above 1 means that syclone is faster.\n")
    header = ["workload", *PROGRAMS.values(), "against bare OpenCL", "against peer", "target", "met"]
    rule = ["---", *["---:"] * 5, "---", "---"]
    for cells in header, rule, *(row(medians, targets[name], name) for name in names or measured):
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    arguments = sys.argv[1:]
    if len(arguments) >= 2 and arguments[0] == "needs":
        print(*dict.fromkeys(needs(read_targets(arguments[1]), arguments[2:])))
    elif len(arguments) >= 3 and arguments[0] == "table":
        print_table(read_targets(arguments[1]), Path(arguments[2]), arguments[3:])
    else:
        sys.exit(__doc__)
