"""Stands in for sbatch, squeue, scancel and scontrol, with the answers of SLURM 22.05.

Usage: fake_slurm.py STATE.json PROGRAM ARGUMENTS... No job runs until a test runs it.
"""

import fcntl
import json
import os
import signal
import sys


def indices(array):
    for span in array.split("%")[0].split(","):
        first, _, last = span.partition("-")
        yield from range(int(first), int(last or first) + 1)


def sbatch(state, options, clusters):
    script, cluster = sys.stdin.read(), clusters[-1] if clusters else "here"
    array = options.get("array", os.environ.get("SBATCH_ARRAY_INX"))
    mishap = state["mishaps"].pop(0) if state["mishaps"] else None
    if mishap == "refuse":
        sys.exit("sbatch: error: QOSMaxSubmitJobPerUserLimit")
    if array and max(indices(array)) >= state["MaxArraySize"]:
        sys.exit("sbatch: error: Batch job submission failed: Invalid job array specification")
    if len({"mem", "mem-per-cpu", "mem-per-gpu"} & set(options)) > 1:
        sys.exit("sbatch: fatal: --mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.")
    state["last"] += 1
    job = str(state["last"])
    if "test-only" in options:
        print(f"sbatch: Job {job} to start at 2030-01-01T00:00:00", file=sys.stderr)
        return
    common = {"job": job, "cluster": cluster, "state": "PENDING", "script": script}
    common["options"] = {"chdir": os.getcwd(), "job-name": "sbatch"} | options
    state["tasks"] += [common | {"index": i} for i in (indices(array) if array else [None])]
    if mishap == "time out":
        sys.exit("sbatch: error: Batch job submission failed: Socket timed out on send/recv")
    if mishap == "kill":
        os.kill(os.getppid(), signal.SIGKILL)
    elif "quiet" not in options:
        print(state["answer"].format(job + (f";{cluster}" if clusters else "")))


def squeue(state, options, clusters):
    if state["down"]:
        sys.exit("slurm_load_jobs error: Unable to contact slurm controller (connect failure)")
    states = options.get("states", os.environ.get("SQUEUE_STATES", "PENDING,RUNNING,COMPLETING"))
    for cluster in clusters or ["here"]:
        if "noheader" not in options:
            print(f"CLUSTER: {cluster}\nHEADER" if clusters else "HEADER")
        for task in state["tasks"]:
            given = task["options"]
            if (
                task["cluster"] != cluster
                or (states != "all" and task["state"] not in states.split(","))
                or (given.get("partition") == "hidden" and "all" not in options)
                or os.environ.get("SQUEUE_NAMES") not in (None, given["job-name"])
            ):
                continue
            kind, *jobs = given.get("dependency", "").split(":")
            waits = [f"{kind}:{job}_*(unfulfilled)" for job in jobs if task["state"] == "PENDING"]
            fields = {
                "F": task["job"],
                "K": "N/A" if task["index"] is None else task["index"],
                "T": task["state"],
                "E": ",".join(waits) or "(null)",
                "j": given["job-name"],
                "Z": given["chdir"],
            }
            _, *parts = options["format"].split("%")
            print("".join(f"{fields[part[0]]}{part[1:]}" for part in parts))
    for task in state["tasks"]:
        if task.get("then"):
            task["state"] = task["then"].pop(0)


def scancel(state, options, clusters):
    for task in state["tasks"]:
        named = task["job"] in options and task["cluster"] in (clusters or ["here"])
        if named and options.get("state") in (None, task["state"]):
            task["state"] = "CANCELLED"


def scontrol(state, options, clusters):
    print(f"MaxArraySize            = {state['MaxArraySize']}")


if __name__ == "__main__":
    path, program, *words = sys.argv[1:]
    options = dict(word.removeprefix("--").partition("=")[::2] for word in words)
    clusters = options.get("clusters", os.environ.get("SLURM_CLUSTERS"))
    if program == "sbatch":
        clusters = clusters or os.environ.get("SBATCH_CLUSTERS")
    with open(path, "r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        state = json.load(file)
        try:
            globals()[program](state, options, clusters.split(",") if clusters else [])
        finally:
            file.seek(0)
            json.dump(state, file)
            file.truncate()
