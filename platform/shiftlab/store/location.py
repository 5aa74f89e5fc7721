"""A file or folder on a disk or in a bucket, where a file is either written whole or not at all."""

import json
import os
import shutil
import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

from shiftlab.errors import InputError

PARTIAL = ".partial"
_BUCKET_READS = 30


class DamagedError(InputError):
    """A file that was read whole, and does not hold what it should."""


@cache
def _bucket(root: str) -> tuple[Any, str]:
    import pyarrow.fs

    if root.startswith("s3://") and os.environ.get("AWS_ENDPOINT_URL"):
        # From a URI, pyarrow would ask Amazon for the bucket's region, even for a bucket that lives elsewhere.
        region = os.environ.get("AWS_REGION", os.environ.get("AWS_DEFAULT_REGION", "us-east-1"))
        return pyarrow.fs.S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"], region=region), root[5:]
    return pyarrow.fs.FileSystem.from_uri(root)


@dataclass(frozen=True)
class Location:
    """A file or folder, by absolute path or s3:// URI."""

    uri: str

    @classmethod
    def of(cls, location: str | os.PathLike[str]) -> Self:
        if "://" not in (text := os.fspath(location)):
            return cls(str(Path(text).expanduser().resolve()))
        if not text.startswith("s3://") or "@" in text or "?" in text:
            raise InputError(
                "A results folder is a path or s3://BUCKET/PREFIX. Put keys in AWS_* variables, not in it."
            )
        return cls(text.rstrip("/"))

    def __truediv__(self, name: str) -> Self:
        return type(self)(f"{self.uri}/{name}")

    def __str__(self) -> str:
        return self.uri

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    def is_local(self) -> bool:
        return not self.uri.startswith("s3://")

    def in_bucket(self) -> tuple[Any, str]:
        """The pyarrow filesystem, and the path in it."""
        return _bucket("/".join(self.uri.split("/")[:3]))[0], self.uri[5:]

    def read(self) -> bytes | None:
        """None where there is no such file."""
        with suppress(FileNotFoundError, NotADirectoryError):
            if self.is_local:
                return Path(self.uri).read_bytes()
            filesystem, path = self.in_bucket()
            # If it is deleted once it is open, reading fails with a vague error. Opening it again tells what happened.
            with filesystem.open_input_file(path) as stream, suppress(OSError):
                return stream.read()
            with filesystem.open_input_file(path) as stream:
                return stream.read()
        return None

    def write(self, content: Any) -> None:
        if not self.is_local:
            filesystem, path = self.in_bucket()
            with filesystem.open_output_stream(path, compression=None) as stream:
                stream.write(content)
            return
        target = Path(self.uri)
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
        try:
            with partial.open("wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def read_json(self) -> Any:
        # pyarrow asks for an object's size and then for that many bytes. If it is replaced in between, it comes back
        # cut or padded, and is then no JSON.
        for _ in range(1 if self.is_local else _BUCKET_READS):
            content = self.read()
            try:
                return None if content is None else json.loads(content)
            except ValueError as error:
                problem = error
        raise DamagedError(f"{self} is damaged: {problem}") from problem

    def write_json(self, value: Any) -> None:
        self.write(json.dumps(value, ensure_ascii=False, allow_nan=False).encode())

    def names(self) -> list[str]:
        """Of what this folder holds, sorted. Empty where there is no such folder."""
        if self.is_local:
            return sorted(entry.name for entry in os.scandir(self.uri)) if Path(self.uri).is_dir() else []
        import pyarrow.fs

        filesystem, path = self.in_bucket()
        return sorted(item.base_name for item in filesystem.get_file_info(pyarrow.fs.FileSelector(path, True)))

    def move_to(self, target: "Location") -> None:
        """A file, within one disk or bucket."""
        if self.is_local:
            Path(target.uri).parent.mkdir(parents=True, exist_ok=True)
            Path(self.uri).rename(target.uri)
        else:
            filesystem, path = self.in_bucket()
            filesystem.move(path, target.in_bucket()[1])

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            if not self.is_local:
                filesystem, path = self.in_bucket()
                (filesystem.delete_dir if self.names() else filesystem.delete_file)(path)
            elif Path(self.uri).is_dir():
                shutil.rmtree(self.uri)
            else:
                Path(self.uri).unlink()
