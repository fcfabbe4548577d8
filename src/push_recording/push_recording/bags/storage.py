"""The messages in a bag's files, however the recording ended.

rosbags' own reader is not used: it needs a finished bag, and fails on one that holds an action's topics.
"""

import io
import re
import shutil
import sqlite3
import struct
import tempfile
from collections.abc import Collection, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import EndOfFile, McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, McapRecord, Message, Schema
from mcap.stream_reader import StreamReader

from push_core import InputError
from push_core.files.documents import read_limited
from push_core.files.yaml_text import load_yaml
from push_recording.bags.messages import TOPICS, decode, split_topic, without_object

_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
_MCAP_MAGIC = b"\x89MCAP0\r\n"
_RECORD_HEAD_BYTES = 9
_DECOMPRESSORS: dict[str, Any] = {"": lambda plain: plain, "lz4": lz4.frame.open, "zstd": zstandard.open}
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_MAX_RECORD_BYTES = 2**28
_MAX_METADATA_BYTES = 10_000_000
_DAMAGE = (
    *(EOFError, McapError, sqlite3.Error, struct.error, zstandard.ZstdError),
    *(KeyError, RuntimeError, ValueError),
    *(MemoryError, OverflowError),  # From a damaged length.
)


class Topic(NamedTuple):
    """`name` is a key of `TOPICS`. `definition` is the bag's own .msg text, if it has one.

    `object` names the one of several objects whose topic it is.
    """

    namespace: str
    name: str
    object: str
    definition: str

    def decode(self, data: bytes) -> Any:
        """The message by this release's definition, or None if it is damaged."""
        return decode(TOPICS[self.name], data, self.definition)


Recorded = tuple[Topic, float, bytes]


class Bag:
    """A bag's folder, one of its files, or a folder of bags. `flaws` says what reading it found amiss."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"{path}: no such bag")
        self.path = path = path.parent if path.name == "metadata.yaml" else path
        found = [file for file in (path.rglob("*") if path.is_dir() else [path]) if _is_storage(file)]
        if not found:
            raise InputError(f"{path}: not a rosbag2 recording; give its folder, or a .mcap or .db3 file")
        self.files = sorted(found, key=_numerically)
        self.flaws: list[str] = []

    def messages(self, names: Collection[str]) -> Iterator[Recorded]:
        """The messages of these `TOPICS` in any namespace, with the time at which each was recorded."""
        self.flaws = [f"{name} is missing" for name in self._missing_files()]
        for file in self.files:
            label = file.relative_to(self.path) if self.path.is_dir() else file.name
            if ".db3" in file.suffixes and not (file.parent / "metadata.yaml").exists():
                self.flaws.append(f"{label} has no metadata.yaml, so it may never have been finished")
            try:
                for topic, time_s, data in _read(file, names):
                    is_packed = data.startswith(_ZSTD_MAGIC)
                    yield topic, time_s, zstandard.decompress(data, _MAX_RECORD_BYTES) if is_packed else data
            except _DAMAGE:
                self.flaws.append(f"{label} is cut short or damaged")

    def _missing_files(self) -> Iterator[str]:
        for metadata in self.path.rglob("metadata.yaml"):
            try:
                content = load_yaml(read_limited(metadata, _MAX_METADATA_BYTES), str(metadata))
                listed = content["rosbag2_bagfile_information"]["relative_file_paths"]
                names = [Path(name).name for name in listed]
            except (InputError, KeyError, TypeError):
                continue
            yield from (name for name in names if not (metadata.parent / name).exists())


def _is_storage(file: Path) -> bool:
    """macOS leaves a `._` file beside each one that it copies to another kind of disk."""
    return file.is_file() and file.name.endswith(_SUFFIXES) and not file.name.startswith("._")


def _numerically(file: Path) -> list[str]:
    """A sort key that puts the tenth part of a split bag after the ninth."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(file))]


def _topic(topic: str, msgtype: str, encoding: str, definition: str, names: Collection[str]) -> Topic | None:
    if (parts := split_topic(topic, msgtype)) and parts[1] in names:
        return Topic(*parts, definition if encoding == "ros2msg" else "")
    return None


def _read(file: Path, names: Collection[str]) -> Iterator[Recorded]:
    if file.suffix == ".zstd":
        with tempfile.TemporaryDirectory() as folder:
            with zstandard.open(file, "rb") as packed, (Path(folder) / file.stem).open("wb") as plain:
                shutil.copyfileobj(packed, plain)
            yield from _read(Path(folder) / file.stem, names)
    elif file.suffix == ".db3":
        yield from _read_sqlite(file, names)
    else:
        with file.open("rb") as stream:
            yield from _read_mcap(stream, names)


def _read_sqlite(file: Path, names: Collection[str]) -> Iterator[Recorded]:
    # Even to read, SQLite makes files beside a bag that has a write-ahead log, and fails where it cannot.
    log = Path(f"{file.resolve()}-wal")
    access = "mode=ro" if log.exists() and log.stat().st_size else "immutable=1"
    with closing(sqlite3.connect(f"{file.resolve().as_uri()}?{access}", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # Otherwise a file that is cut short gives nothing.
        definitions = {}
        if database.execute("PRAGMA table_info(message_definitions)").fetchall():
            query = "SELECT topic_type, encoding, encoded_message_definition FROM message_definitions"
            definitions = {msgtype: (encoding, text) for msgtype, encoding, text in database.execute(query)}
        topics = {
            key: topic
            for key, name, msgtype in database.execute("SELECT id, name, type FROM topics")
            if (topic := _topic(name, msgtype, *definitions.get(msgtype, ("", "")), names))
        }
        slots = ", ".join("?" * len(topics))
        query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({slots}) ORDER BY id"
        for key, time_ns, data in database.execute(query, list(topics)):
            yield topics[key], time_ns * 1e-9, data


def _read_mcap(stream: IO[bytes], names: Collection[str]) -> Iterator[Recorded]:
    """Read by the index, which skips the chunks of other topics, or from end to end if there is none."""
    reader = SeekingReader(stream, validate_crcs=True, record_size_limit=_MAX_RECORD_BYTES)
    stream.seek(-len(_MCAP_MAGIC), io.SEEK_END)
    is_finished = stream.tell() > 0 and stream.read() == _MCAP_MAGIC
    if is_finished and (summary := reader.get_summary()) and summary.chunk_indexes:
        channels = summary.channels.values()
        wanted = [each.topic for each in channels if without_object(each.topic)[0].endswith(tuple(names))]
        messages = (message for _, _, message in reader.iter_messages(wanted))
        found: Iterator[McapRecord] = chain(summary.schemas.values(), channels, messages)
    else:
        found = _all_records(stream)

    schemas: dict[int, Schema] = {}
    topics: dict[int, Topic | None] = {}
    for record in found:
        if isinstance(record, Schema):
            schemas[record.id] = record
        elif isinstance(record, Channel) and (schema := schemas.get(record.schema_id)):
            topics[record.id] = _topic(
                record.topic, schema.name, schema.encoding, schema.data.decode(), names
            )
        elif isinstance(record, Message) and (topic := topics.get(record.channel_id)):
            yield topic, record.log_time * 1e-9, record.data


def _all_records(stream: Any) -> Iterator[McapRecord]:
    """Every whole record, also those in a last chunk that is cut short, which mcap would drop."""
    read_to = stream.seek(0)
    try:
        for record in StreamReader(stream, validate_crcs=True, record_size_limit=_MAX_RECORD_BYTES).records:
            read_to = stream.tell()
            yield record
    except EndOfFile:
        stream.seek(read_to)
        if stream.read(_RECORD_HEAD_BYTES).startswith(bytes([Opcode.CHUNK])):
            chunk = Chunk.read(ReadDataStream(stream))
            content = _DECOMPRESSORS[chunk.compression](io.BytesIO(chunk.data))
            yield from StreamReader(content, skip_magic=True, record_size_limit=_MAX_RECORD_BYTES).records
        raise
