"""`--video`. A video is always drawn from a bag, so a run and its recording give the same one."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from push_recording.bags.reader import Recording, read_recording
from push_recording.bags.writer import BagWriter
from push_recording.films.animation import check_video, save_animation
from push_recording.films.recorded import read_films
from push_tools.output import notes


def write_video(video: Path, recordings: Iterable[Recording]) -> None:
    """Draw every goal of the recordings, one after another."""
    notes.print(f"Drawing {video}")
    save_animation(video, [film for each in recordings for film in read_films(each.path, each.goals)])


@contextmanager
def recording(folder: Path | None, video: Path | None, all_frames: bool) -> Iterator[BagWriter]:
    """A bag in `folder`, or else a temporary one, which is drawn in `video` once it is complete."""
    if video:
        check_video(video)
    with TemporaryDirectory() as spare:
        with BagWriter(folder or Path(spare), all_frames=all_frames) as bag:
            yield bag
        if video:
            write_video(video, [read_recording(folder or Path(spare))])
