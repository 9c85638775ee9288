"""Times the program beside the fastest peer on each job, one thread each, best of three."""

import argparse
import re
import sys
import warnings
from dataclasses import replace

import numpy as np
import peers
from jobs import Race, races
from program import Failure, Job
from tables import SHAPES


def fastest(peer: peers.Peer) -> tuple[float, float]:
    first = peer()
    return first if first[0] > 2 else min(first, peer(), peer())


def brief(job: Job) -> Job:
    """The job without intervals or comparisons, which the peers do not compute either."""
    return replace(job, extra=(*job.extra, "--brief"))


def our_time(race: Race, program: str) -> tuple[float, float]:
    """The time that the program reports, unless the clock outside shows that it took longer."""
    job = brief(race.job)
    answer = min((job.run(program) for _ in range(3)), key=lambda answer: answer["wall"])
    reading = replace(job, model="baseline", command="tune", resample="holdout", extra=("--brief",))
    overhead = max(reading.run(program)["wall"] for _ in range(2))
    return max(answer["seconds"], answer["wall"] - 1.5 * overhead), race.pick(
        race.job.field(answer, "mean")
    )


def against_peers(race: Race, program: str, without: str) -> tuple[float, str]:
    """The fastest peer's time over ours, and a row of the table."""
    seconds, score = our_time(race, program)
    rivals = {name: peer for name, peer in race.peers.items() if not re.search(without, name)}
    (peer_seconds, peer_score), name = min((fastest(peer), name) for name, peer in rivals.items())
    row = f"{name:17}{peer_seconds:8.3f}{seconds:9.4f}"
    if not abs(score - peer_score) <= race.slack * peer_score:
        raise Failure(f"{row}  score {score:.5g}, but the peer has {peer_score:.5g}")
    return peer_seconds / seconds, row


def against_two_threads(race: Race, program: str) -> tuple[float, str]:
    job = brief(race.job)
    runs = [[job.run(program, threads)["seconds"] for threads in (1, 2)] for _ in range(5)]
    one, two = np.min(runs, axis=0)
    return one / two, f"{'one thread':17}{one:8.3f}{two:9.4f}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="?", default="", help="a pattern of the jobs to run")
    parser.add_argument("--program", default="build/release/foldwise")
    parser.add_argument("--tables", choices=SHAPES, default="public")
    parser.add_argument("--without", default="^$", help="a pattern of the peers to leave out")
    parser.add_argument("--threads", action="store_true", help="race two threads against one")
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    ratios, failed = [], False
    print(f"{'job':22}{'rival':17}{'rival s':>8}{'ours s':>9}{'ratio':>8}")
    for race in races(SHAPES[args.tables]()):
        if not re.search(args.jobs, race.name):
            continue
        try:
            if args.threads:
                ratio, row = against_two_threads(race, args.program)
            else:
                ratio, row = against_peers(race, args.program, args.without)
        except Failure as failure:
            print(f"{race.name:22}{failure}", flush=True)
            failed = True
            continue
        ratios.append(ratio)
        print(f"{race.name:22}{row}{ratio:8.2f}", flush=True)
    if ratios:
        print(f"geometric mean {np.exp(np.mean(np.log(ratios))):.2f} over {len(ratios)} jobs")
    return int(failed or not ratios)


if __name__ == "__main__":
    sys.exit(main())
