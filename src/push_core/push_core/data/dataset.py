"""Data sets on disk: a folder with a manifest and numbered shards of episodes."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from tokenize import TokenError
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter

from push_core.data.episodes import COLUMNS, Episode
from push_core.errors import InputError
from push_core.files.documents import parse_yaml, read_limited, readable_up_to, write_whole
from push_core.geometry.footprint import Footprint

DATASET_VERSION = 1
EPISODES_PER_SHARD = 20
MAX_SHARD_BYTES = 50_000_000
_MANIFEST = "manifest.json"
_DAMAGE = (
    *(EOFError, zipfile.BadZipFile, zlib.error, RuntimeError),
    *(KeyError, MemoryError, TokenError, TypeError, ValueError),
)
_OBJECTS = TypeAdapter(list[tuple[Footprint, float]])


class Manifest(BaseModel):
    """What decides the content of every episode. `pushes` is the number in each."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    version: Annotated[int, readable_up_to(DATASET_VERSION)] = DATASET_VERSION
    recipe: str
    seed: int
    pushes: int


class Dataset:
    def __init__(self, folder: Path) -> None:
        if not (folder / _MANIFEST).exists():
            raise InputError(f"{folder} has no {_MANIFEST}; give the folder that `push collect` wrote")
        self.folder = folder
        self.manifest = parse_yaml(
            Manifest, read_limited(folder / _MANIFEST, 10_000), str(folder / _MANIFEST)
        )

    @classmethod
    def begin(cls, folder: Path, manifest: Manifest) -> "Dataset":
        """Make a data set, or reopen one that was begun with the same settings."""
        if not (folder / _MANIFEST).exists():
            folder.mkdir(parents=True, exist_ok=True)
            write_whole(folder / _MANIFEST, manifest.model_dump_json(indent=2).encode())
        dataset = cls(folder)
        if dataset.manifest != manifest:
            raise InputError(
                f"{folder} holds other data ({dataset.manifest}); use those settings or a new folder"
            )
        return dataset

    def missing(self, episodes: int) -> list[range]:
        """The numbers of the episodes in each shard that has yet to be written."""
        shards = [
            range(episodes)[first : first + EPISODES_PER_SHARD]
            for first in range(0, episodes, EPISODES_PER_SHARD)
        ]
        return [
            numbers
            for numbers in shards
            if not (path := self._shard(numbers)).exists() or len(_read_shard(path)) < len(numbers)
        ]

    def write(self, numbers: range, episodes: Sequence[Episode]) -> None:
        objects = _OBJECTS.dump_json([(episode.footprint, episode.pusher_radius_m) for episode in episodes])
        content = io.BytesIO()
        np.savez(content, objects=objects.decode(), rows=np.stack([episode.rows for episode in episodes]))
        write_whole(self._shard(numbers), content.getvalue())

    def episodes(self) -> list[Episode]:
        return [
            episode for path in sorted(self.folder.glob("episodes-*.npz")) for episode in _read_shard(path)
        ]

    def count(self) -> int:
        return sum(len(_read_shard(path)) for path in self.folder.glob("episodes-*.npz"))

    def _shard(self, numbers: range) -> Path:
        return self.folder / f"episodes-{numbers[0]:07d}.npz"


def _read_shard(path: Path) -> list[Episode]:
    try:
        with np.load(path, allow_pickle=False) as shard:
            if sum(member.file_size for member in shard.zip.infolist()) > MAX_SHARD_BYTES:
                raise ValueError(f"it unpacks to over {MAX_SHARD_BYTES / 1e6:g} MB")
            objects, tables = _OBJECTS.validate_json(str(shard["objects"])), np.asarray(shard["rows"])
        if tables.shape[2:] != (len(COLUMNS),) or not tables.size or not np.isfinite(tables).all():
            raise ValueError("its rows are not those of a push table")
        return [Episode(*described, rows) for described, rows in zip(objects, tables, strict=True)]
    except _DAMAGE as error:
        why = str(error).partition("\n")[0]
        raise InputError(f"{path} is damaged ({why}); delete it and run `push collect` again") from None
