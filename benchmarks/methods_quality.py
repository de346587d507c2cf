"""NMI of the k-means, spectral and graph methods with their defaults, beside a peer's version of each.

python -m benchmarks.methods_quality DATA [--methods a,b] [--sets a,b] [--peers PYTHON]

Means are over the sets that both accept. The peers' scores come from DATA/peers.json; with --peers, the two that it
does not record are run. A method without a peer is run on `handwritten` alone, unless --sets is given.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.harness import Api, Labelled, load, nmi, service, timed_job, upload
from benchmarks.methods_speed import FAMILIES, run_peer

PEERS = {
    "concat-kmeans": "sklearn-kmeans",
    "concat-spectral": "sklearn-spectral",
    "coreg-spectral": "mvlearn-coreg",
    "rmkmc": "polyview-kmeans",
    "snf": "snfpy",
    "cotrain-spectral": "mvlearn-cotrain",
    "co-em-kmeans": "mvlearn-kmeans",
}
# mvlearn's co-training takes minutes on larger sets, and its k-means takes exactly two views.
UNRECORDED = {
    "mvlearn-cotrain": lambda data: len(data.labels) <= 700,
    "mvlearn-kmeans": lambda data: len(data.views) == 2,
}


def our_score(api: Api, method: dict, dataset_id: str, data: Labelled) -> float | None:
    """None if the method refuses the data."""
    k = None if method["capabilities"]["n_clusters"] == "finds" else data.k
    try:
        return nmi(data.labels, timed_job(api, dataset_id, method=method["id"], n_clusters=k).labels)
    except RuntimeError as error:
        if "method_unsuitable" in str(error):
            return None
        raise


def peer_score(peer: str | None, data: Labelled, recorded: dict, python: str | None) -> float | None:
    if python and peer in UNRECORDED and UNRECORDED[peer](data):
        return nmi(data.labels, run_peer(python, peer, data)[0])
    return recorded[data.name].get(peer)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--methods", type=lambda text: text.split(","))
    parser.add_argument("--sets", type=lambda text: text.split(","))
    parser.add_argument("--peers", help="An interpreter with mvlearn.")
    args = parser.parse_args()
    recorded = json.loads((args.data / "peers.json").read_text())
    sets = {name: load(args.data / f"{name}.npz") for name in args.sets or recorded}
    with service() as api:
        ids = {name: upload(api, data) for name, data in sets.items()}
        for method in api.read("methods")["items"]:
            if method["id"] not in args.methods if args.methods else method["family"] not in FAMILIES:
                continue
            peer, ours, pairs = PEERS.get(method["id"]), {}, []
            for name in sets:
                runnable = args.peers and peer in UNRECORDED and UNRECORDED[peer](sets[name])
                if not (runnable or peer in recorded[name] or name == "handwritten" or args.sets):
                    continue
                if (score := our_score(api, method, ids[name], sets[name])) is not None:
                    ours[name] = score
                    if (theirs := peer_score(peer, sets[name], recorded, args.peers)) is not None:
                        pairs.append((score, theirs))
            line = f"{method['id']:25} handwritten {ours.get('handwritten', np.nan):.3f}"
            if pairs:
                mine, theirs = np.mean(pairs, axis=0)
                line += f" | mean of {len(pairs)} sets {mine:.3f}, {peer} {theirs:.3f}"
            elif len(ours) > 1:
                line += f" | mean of {len(ours)} sets {np.mean(list(ours.values())):.3f}"
            print(line, flush=True)


if __name__ == "__main__":
    main()
