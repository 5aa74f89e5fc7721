"""The one file that `ray submit` uploads. It runs `shiftlab run` on the head, from the checkout that the cluster
file copies there:

    ray submit --start clusters/own-machines.yaml platform/submit.py -- SPEC [KEY=VALUE...] --out s3://BUCKET/PREFIX
"""

import os
import sys
from pathlib import Path

CHECKOUT = Path.home() / "shiftlab"


def rejoined(words: list[str]) -> list[str]:
    """`ray submit` hands its arguments to a shell unquoted, which splits `seeds=[0, 1]` at the space."""
    arguments: list[str] = []
    for word in words:
        if arguments and sum(map(arguments[-1].count, "[{")) > sum(map(arguments[-1].count, "]}")):
            arguments[-1] += f" {word}"
        else:
            arguments.append(word)
    return arguments


if __name__ == "__main__":
    if not (CHECKOUT / "platform/shiftlab").is_dir():
        print(f"Error: {CHECKOUT} is no Shiftlab checkout. Copy it there with `file_mounts`.", file=sys.stderr)
        sys.exit(2)
    os.chdir(CHECKOUT)
    sys.path[0] = str(CHECKOUT / "platform")
    from shiftlab.cli.main import main

    sys.argv[1:] = ["run", "--address", "auto", *rejoined(sys.argv[1:])]
    main()
