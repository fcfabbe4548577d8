"""Films as GIF or MP4 files."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from push_core import InputError
from push_core.pose import Array
from push_recording.films.film import Film
from push_recording.films.stage import SIZE_PX, Stage

_FRAME_MS, _PAUSE_MS, _LAST_FRAME_MS = 50, 500, 2500
_MAX_FRAMES = {".gif": 600, ".mp4": 2600}
_MP4_SCALE = 2
_PALETTE_FRAMES = 6


class _Shot(NamedTuple):
    """The `moment`th of a film, with the time on its clock."""

    film: Film
    moment: int
    time_s: float
    duration_ms: int


def check_video(path: Path) -> None:
    """Raise `InputError` unless `save_animation` can write this kind of file."""
    if path.suffix.lower() not in _MAX_FRAMES or path.is_dir():
        raise InputError(f"{path} should be the name of a .gif or an .mp4 file")
    if path.suffix.lower() == ".mp4" and not find_spec("imageio_ffmpeg"):
        raise InputError('an MP4 needs FFmpeg; in the clone, run pip install ".[video]", or ask for a .gif')
    path.parent.mkdir(parents=True, exist_ok=True)


def save_animation(path: Path, films: Sequence[Film]) -> None:
    """Write the films in turn, each from its first motion on.

    They run at true speed, unless a GIF would then take over 30 seconds or an MP4 over two minutes.
    """
    check_video(path)
    if not (films := [film for film in films if film.moments]):
        raise InputError(f"the object was never seen, so there is nothing to draw in {path}")
    suffix, times = path.suffix.lower(), [_times_s(film) for film in films]
    speed = max(math.ceil(sum(each[-1] for each in times) * 1000 / _FRAME_MS / _MAX_FRAMES[suffix]), 1)
    shots, step_s = [], speed * _FRAME_MS / 1000
    for film, times_s in zip(films, times, strict=True):
        for time_s in np.arange(0, times_s[-1], step_s):
            shots.append(_Shot(film, int(times_s.searchsorted(time_s + 1e-6)) - 1, time_s, _FRAME_MS))
        shots.append(
            _Shot(film, len(times_s) - 1, times_s[-1], _LAST_FRAME_MS if film is films[-1] else _PAUSE_MS)
        )
    (_write_gif if suffix == ".gif" else _write_mp4)(path, shots, speed)


def _times_s(film: Film) -> Array:
    """The time of each moment, counted from the tip's first motion."""
    moments = film.moments
    first = next((index for index, each in enumerate(moments) if each.tip != moments[0].tip), 1) - 1
    return np.array([each.time_s for each in moments]) - moments[first].time_s


def _pictures(shots: Sequence[_Shot], speed: int, scale: int = 1) -> Iterator[Image.Image]:
    for film, of_film in groupby(shots, lambda shot: shot.film):
        stage = Stage(film, speed, scale)
        yield from (stage.draw(shot.moment, shot.time_s) for shot in of_film)


def _write_gif(path: Path, shots: Sequence[_Shot], speed: int) -> None:
    """With one palette, a frame holds only the pixels that have changed."""
    samples = [shots[index] for index in np.linspace(0, len(shots) - 1, _PALETTE_FRAMES, dtype=int)]
    colours = np.vstack([np.asarray(each) for each in _pictures(samples, speed)])
    palette = Image.fromarray(colours).quantize(255, Image.Quantize.MAXCOVERAGE)
    frames = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in _pictures(shots, speed))
    timing = {"duration": [shot.duration_ms for shot in shots], "loop": 0}
    next(frames).save(path, "GIF", save_all=True, append_images=frames, optimize=True, **timing)


def _write_mp4(path: Path, shots: Sequence[_Shot], speed: int) -> None:
    from imageio_ffmpeg import write_frames

    path.write_bytes(b"")  # FFmpeg would report a folder that cannot be written only as a broken pipe.
    size_px = tuple(side * _MP4_SCALE for side in SIZE_PX)
    settings = {"fps": 1000 / _FRAME_MS, "macro_block_size": 2, "output_params": ["-preset", "veryfast"]}
    with closing(write_frames(str(path.resolve()), size_px, quality=6, **settings)) as writer:
        writer.send(None)
        for shot, picture in zip(shots, _pictures(shots, speed, _MP4_SCALE), strict=True):
            for _ in range(shot.duration_ms // _FRAME_MS):
                writer.send(picture.tobytes())
