"""Writing demonstrations in version 3.0 of LeRobot's format, which needs nothing of LeRobot's own.

Each episode is one Parquet file with its images as PNG. `meta` is made from those files, so a run that was
cut short loses only the episodes under way.
"""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from push_core import InputError
from push_core.files.documents import parse_yaml, read_limited, write_whole
from push_core.pose import Array
from push_gym.episodes import Demonstration, Settings

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError as error:
    raise InputError(f'this needs pyarrow ({error}); in the clone, run pip install ".[gym]"') from None

_FPS = 10
_FILES_PER_CHUNK = 1000
_DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
_SETTINGS = "meta/push_demonstrate.json"
_IMAGE = "observation.image"
_TASKS = {
    "push-t": "Push the T-shaped block onto the T-shaped target.",
    "planar-push": "Push the object onto the green target.",
}
_AXES = ["x", "y", "yaw"]
_MOMENTS = b"image_moments"  # Kept beside each episode, so that the statistics need no image to be decoded.
# Tells pandas, with which LeRobot reads the tasks, that their texts are the index.
_TASK_COLUMN = {"name": "task", "pandas_type": "unicode", "numpy_type": "object", "metadata": None}
_TASK_AS_INDEX = {"index_columns": ["task"], "column_indexes": [], "columns": [_TASK_COLUMN]}


class Folder:
    """A data set that is being made, or one that was begun with the same settings."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self._path, self._settings = path, settings
        if not (file := path / _SETTINGS).exists():
            if any(each.is_file() and each.suffix != ".part" for each in path.rglob("*")):
                raise InputError(f"{path} holds other files; give a new or an empty folder")
            self._write(_SETTINGS, settings.model_dump_json(indent=2).encode())
        begun = parse_yaml(Settings, read_limited(file, 4_000_000), str(file))
        if other := [name for name, value in begun if value != getattr(settings, name)]:
            raise InputError(
                f"{path} was begun with another {' and '.join(other)}; use those in {file}, or a new folder"
            )
        self.episodes = self.frames = 0
        while (file := path / self._file(self.episodes)).exists():
            self.episodes, self.frames = self.episodes + 1, self.frames + _numbers(file).num_rows

    def add(self, episode: Demonstration) -> None:
        steps, states = np.arange(len(episode.actions)), episode.states.astype(np.float32)
        columns = {
            "observation.state": states[:, :2],
            "action": episode.actions,
            "object_pose": states[:, 2:5],
            **({"goal_pose": states[:, 5:]} if states.shape[1] > 5 else {}),
            "seed": np.full_like(steps, episode.seed),
            "next.reward": episode.rewards.astype(np.float32),
            "next.done": steps == steps[-1],
            "next.success": steps == steps[-1],
            "timestamp": (steps / _FPS).astype(np.float32),
            "frame_index": steps,
            "episode_index": np.full_like(steps, self.episodes),
            "index": self.frames + steps,
            "task_index": 0 * steps,
        }
        images = pa.array(
            [{"bytes": _png(image), "path": None} for image in episode.images],
            pa.struct([("bytes", pa.binary()), ("path", pa.string())]),
        )
        moments = json.dumps(_moments(episode.images.reshape(-1, 3) / np.float32(255)).tolist())
        arrays = {_IMAGE: images, **{name: _column(values) for name, values in columns.items()}}
        self._write(self._file(self.episodes), _parquet(pa.table(arrays, metadata={_MOMENTS: moments})))
        self.episodes, self.frames = self.episodes + 1, self.frames + len(steps)

    def describe(self) -> None:
        """Write `meta` for the episodes so far."""
        if not self.episodes:
            return
        tables = [_numbers(self._path / self._file(number)) for number in range(self.episodes)]
        numbers, lengths = np.arange(self.episodes), np.array([table.num_rows for table in tables])
        whole, task, side = (
            pa.concat_tables(tables),
            _TASKS[self._settings.environment],
            self._settings.image_px,
        )
        moments = np.array([json.loads(table.schema.metadata[_MOMENTS]) for table in tables])
        features = {_IMAGE: _feature("image", [side, side, 3], ["height", "width", "channel"])}
        stats = {_IMAGE: _statistics(moments[..., None, None], lengths)}
        for name in whole.column_names:
            values = np.array(whole[name].to_pylist()).reshape(self.frames, -1)
            dtype, size = str(values.dtype).replace("float64", "float32"), values.shape[1]
            features[name] = _feature(dtype, [size], _AXES[:size] if size > 1 else None)
            values = values.astype(float)
            quantiles = {
                f"q{share:02d}": np.percentile(values, share, axis=0).tolist()
                for share in (1, 10, 50, 90, 99)
            }
            stats[name] = _statistics(_moments(values)[None], lengths.sum(keepdims=True)) | quantiles
        episodes = {
            "episode_index": numbers,
            "tasks": [[task]] * self.episodes,
            "length": lengths,
            "data/chunk_index": numbers // _FILES_PER_CHUNK,
            "data/file_index": numbers % _FILES_PER_CHUNK,
            "dataset_from_index": lengths.cumsum() - lengths,
            "dataset_to_index": lengths.cumsum(),
            "meta/episodes/chunk_index": 0 * numbers,
            "meta/episodes/file_index": 0 * numbers,
        }
        info = {
            "codebase_version": "v3.0",
            "robot_type": self._settings.environment,
            "total_episodes": self.episodes,
            "total_frames": self.frames,
            "total_tasks": 1,
            "chunks_size": _FILES_PER_CHUNK,
            "data_files_size_in_mb": 100,
            "video_files_size_in_mb": 200,
            "fps": _FPS,
            "splits": {"train": f"0:{self.episodes}"},
            "data_path": _DATA_PATH,
            "video_path": None,
            "features": features,
        }
        tasks = pa.table({"task_index": [0], "task": [task]}, metadata={"pandas": json.dumps(_TASK_AS_INDEX)})
        self._write("meta/tasks.parquet", _parquet(tasks))
        self._write("meta/episodes/chunk-000/file-000.parquet", _parquet(pa.table(episodes)))
        self._write("meta/stats.json", json.dumps(stats, indent=2).encode())
        self._write("meta/info.json", json.dumps(info, indent=2).encode())

    def _file(self, number: int) -> str:
        chunk, file = divmod(number, _FILES_PER_CHUNK)
        return _DATA_PATH.format(chunk_index=chunk, file_index=file)

    def _write(self, name: str, content: bytes) -> None:
        (self._path / name).parent.mkdir(parents=True, exist_ok=True)
        write_whole(self._path / name, content)


def _numbers(file: Path) -> pa.Table:
    """An episode without its images."""
    try:
        with pq.ParquetFile(file) as episode:
            if _MOMENTS not in (episode.schema_arrow.metadata or {}):
                raise ValueError("another program has written it")
            return episode.read([name for name in episode.schema_arrow.names if name != _IMAGE])
    except (ValueError, OSError, pa.ArrowException) as error:
        raise InputError(f"{file} is damaged ({error}); delete it and run `push demonstrate` again") from None


def _column(values: Array) -> pa.Array:
    flat = pa.array(values.ravel())
    return pa.FixedSizeListArray.from_arrays(flat, values.shape[1]) if values.ndim > 1 else flat


def _feature(dtype: str, shape: list[int], names: list[str] | None) -> dict[str, Any]:
    return {"dtype": dtype, "shape": shape, "names": names}


def _moments(values: Array) -> Array:
    """(4, D): the least, the most, the mean and the mean square of (N, D) values."""
    columns = np.ascontiguousarray(values.T)
    return np.array([columns.min(1), columns.max(1), columns.mean(1), np.square(columns).mean(1)], float)


def _statistics(moments: Array, frames: Array) -> dict[str, Any]:
    """From the moments of several parts, and the frames in each."""
    mean, square = np.average(moments[:, 2:], axis=0, weights=frames)
    std = np.sqrt(np.maximum(square - mean**2, 0.0))
    parts = {"min": moments[:, 0].min(axis=0), "max": moments[:, 1].max(axis=0), "mean": mean, "std": std}
    return {name: values.tolist() for name, values in parts.items()} | {"count": [int(frames.sum())]}


def _png(image: Array) -> bytes:
    Image.fromarray(image).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def _parquet(table: pa.Table) -> bytes:
    pq.write_table(table, content := io.BytesIO())
    return content.getvalue()
