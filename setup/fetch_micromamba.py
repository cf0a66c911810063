"""Installs conda-forge's micromamba into the folder named by the first argument."""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def main(prefix: str) -> None:
    records = await solve(["conda-forge"], ["micromamba"], virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix)


asyncio.run(main(sys.argv[1]))
# rattler's threads can crash the interpreter while it shuts down.
os._exit(0)
