"""Getting the official data, from its makers, a mirror or a local folder."""

import hashlib
import json
import shutil
import tarfile
from collections.abc import Callable
from importlib import resources
from pathlib import Path

import requests

from shiftlab.errors import InputError, nearest
from shiftlab.media import davis
from shiftlab.media.color_tables import read_color_table
from shiftlab.media.files import content_hash, refuse_damaged
from shiftlab.media.official import DATA_SETS, INTERRUPTED, DataSet
from shiftlab.store.location import Location

BENCHMARK_URL = "https://raw.githubusercontent.com/nicklashansen/dmcontrol-generalization-benchmark/main/src/env/data"
PLACES_URL = "https://data.csail.mit.edu/places/places365"
PLACES_ARCHIVE, PLACES_MD5 = "val_256.tar", "e27b17d8d44f4af9a78502beb927f808"  # as torchvision has them
MAX_DOWNLOAD_BYTES = 2**30

ShowProgress = Callable[[str, int, int], None]


def _published_names(data: DataSet) -> list[str]:
    if data.name == "places":
        return [PLACES_ARCHIVE]
    if data.name == "davis":
        return [davis.ARCHIVE]
    if data.name.startswith("color"):
        return [f"{data.name}.pt"]
    return [f"{data.name}/video{index}.mp4" for index in range(data.total)]


def obtain(names: list[str], source: str | None, show: ShowProgress) -> None:
    """With no names, everything that a local `source` holds."""
    for name in names:
        if name not in DATA_SETS:
            raise InputError(f"{name!r} is no official data set. {nearest(name, DATA_SETS)}")
    if source is None or source.startswith(("http://", "https://")):
        if not names:
            raise InputError(f"Name the data to fetch: {', '.join(DATA_SETS)}.")
        for name in names:
            _fetch(DATA_SETS[name], source or {"places": PLACES_URL, "davis": davis.URL}.get(name, BENCHMARK_URL), show)
        return
    found = {name: _local_files(DATA_SETS[name], Path(source).expanduser().resolve()) for name in names or DATA_SETS}
    missing = [name for name, files in found.items() if not files]
    if missing and (names or len(missing) == len(found)):
        examples = ", ".join(_published_names(DATA_SETS[name])[0] for name in missing)
        raise InputError(f"{source} holds no file named like {examples}.")
    for name, files in found.items():
        for done, (published, file) in enumerate(files.items(), 1):
            _install(DATA_SETS[name], published, file)
            show(name, done, len(files))
        if files:
            (DATA_SETS[name].folder / INTERRUPTED).unlink()


def _local_files(data: DataSet, folder: Path) -> dict[str, Path]:
    if data.name == "davis":
        return {davis.ARCHIVE: copy} if (copy := davis.find_copy(folder)) else {}
    names = set(_published_names(data))
    candidates = [folder, *folder.rglob(f"*{Path(min(names)).suffix}")]
    found = {
        name: file for file in candidates for name in (file.name, f"{file.parent.name}/{file.name}") if name in names
    }
    if data.name == "places" and not found:
        return {file.name: file for file in folder.rglob("Places365_val_*.jpg")}
    return found


def _fetch(data: DataSet, base: str, show: ShowProgress) -> None:
    names = _published_names(data)
    for done, name in enumerate(names, 1):
        if len(data.present()) < data.total and not (data.folder / Path(name).name).exists():
            partial = data.folder / ".download" / Path(name).name
            _download(f"{base.rstrip('/')}/{name}", partial, show if len(names) == 1 else lambda *_: None)
            try:
                _install(data, name, partial)
            finally:
                partial.unlink()
        show(data.name, done, len(names))
    shutil.rmtree(data.folder / ".download", ignore_errors=True)
    (data.folder / INTERRUPTED).unlink(missing_ok=True)


def _download(url: str, file: Path, show: ShowProgress) -> None:
    """It goes on from what `file` holds."""
    file.parent.mkdir(parents=True, exist_ok=True)
    have = file.stat().st_size if file.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    try:
        with requests.get(url, headers=headers, stream=True, timeout=30) as response:
            if response.status_code == requests.codes.range_not_satisfiable:
                return  # it was already whole, which `_install` will check
            response.raise_for_status()
            have *= response.status_code == requests.codes.partial_content
            total = have + int(response.headers.get("Content-Length", 0))
            with file.open("ab" if have else "wb") as stream:
                for block in response.iter_content(2**16):
                    if (have := have + stream.write(block)) > MAX_DOWNLOAD_BYTES:
                        raise InputError(f"{url} is larger than any official file.")
                    show(f"{file.name}, KiB", have >> 10, total >> 10)
    except requests.RequestException as error:
        raise OSError(f"Fetching {url} failed: {error}\nThe same command goes on from here.") from error


def _install(data: DataSet, name: str, file: Path) -> None:
    """A file is checked by its known checksum or, where none is known, by decoding all of it."""
    lines = resources.files("shiftlab.media").joinpath("official.sha256").read_text().splitlines()
    known = {line.split()[1]: line.split()[0] for line in lines}
    if name in known and content_hash(file) != known[name]:
        raise InputError(f"{name} is not the official file: its checksum differs.")
    if name == PLACES_ARCHIVE:
        with file.open("rb") as stream:
            if hashlib.file_digest(stream, "md5").hexdigest() != PLACES_MD5:
                raise InputError(f"{name} is not the official file: its checksum differs.")
    elif name not in (*known, davis.ARCHIVE):
        refuse_damaged(file)
    folder = Location.of(data.folder)
    (folder / INTERRUPTED).write(b"")  # until the last file is in, so that half a set is never taken for a subset
    if name == PLACES_ARCHIVE:
        with tarfile.open(file) as archive:
            for member in archive:
                if member.name.endswith(".jpg") and (content := archive.extractfile(member)):
                    (data.folder / Path(member.name).name).write_bytes(content.read())
    elif name == davis.ARCHIVE:
        davis.install_clips(file, data.folder)
    elif name.endswith(".pt"):
        (folder / f"{data.name}.json").write(json.dumps(read_color_table(file)).encode())
    else:
        (folder / Path(name).name).write(file.read_bytes())
