"""Segments pictures, folders and videos into files."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from regrow_codegen.errors import RegrowError

from ..inference.progress import Note, counted
from ..pictures import Picture, find_pictures, read_picture, write_picture
from .result import LegendEntry
from .segmenter import SimpleSegmenter
from .sheet import panel
from .video import VIDEO_SUFFIXES, Video, video_writer

_PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff"}
_MAX_WORKERS = 4


@dataclass(frozen=True)
class Job:
    source: Path
    overlay: Path
    mask: Path | None  # for a video, a folder of them

    @property
    def is_video(self) -> bool:
        return self.source.suffix.lower() in VIDEO_SUFFIXES


@dataclass(frozen=True)
class Outcome:
    job: Job
    frames: int = 0
    inference_ms: float = 0.0  # a frame
    legend: list[LegendEntry] = field(default_factory=list)  # over all frames
    error: str | None = None


def plan(inputs: Sequence[Path], output: Path, video_masks: bool) -> list[Job]:
    """`output` is a folder, or the overlay's own name for one input."""
    sources = [found for path in inputs for found in (find_pictures(path) if path.is_dir() else [path])]
    sources = list({source.resolve(): source for source in sources}.values())
    named = output.suffix.lower() in _PICTURE_SUFFIXES | VIDEO_SUFFIXES and not output.is_dir()
    if named and len(sources) > 1:
        raise RegrowError(f"{output} names one file, but there are {len(sources)} inputs. Name a folder.")
    stems = Counter(source.stem.casefold() for source in sources)
    jobs = []
    for source in sources:
        stem = source.stem if stems[source.stem.casefold()] == 1 else source.name
        base, video = output.with_suffix("") if named else output / stem, source.suffix.lower() in VIDEO_SUFFIXES
        if named and output.suffix.lower() not in ({".mp4", ".mov", ".avi"} if video else _PICTURE_SUFFIXES):
            raise RegrowError(f"Cannot write {output}: end the name in {'.mp4' if video else '.png or .jpg'}.")
        overlay = output if named else Path(f"{base}.overlay.{'mp4' if video else 'jpg'}")
        mask = Path(f"{base}.mask.png") if not video else Path(f"{base}.masks") if video_masks else None
        jobs.append(Job(source, overlay, mask))

    # A folder that was also the output of an earlier run holds that run's results.
    results = {path.resolve() for job in jobs for path in (job.overlay, job.mask) if path}
    given = {path.resolve() for path in inputs}
    if given & results:
        raise RegrowError(f"A result would overwrite the input {min(given & results)}. Choose another output.")
    jobs = [job for job in jobs if job.source.resolve() not in results]
    for name, count in Counter(str(job.overlay).casefold() for job in jobs).items():
        if count > 1:
            raise RegrowError(f"Two inputs would both be saved as {name}. Segment their folders one at a time.")
    return jobs


def run(segmenter: SimpleSegmenter, jobs: Sequence[Job], opacity: float, legend: bool, note: Note) -> Iterator[Outcome]:
    """A bad file does not stop the rest. Decoding and encoding take longer than a small model, so they overlap."""

    def attempt(job: Job) -> Outcome:
        try:
            return _video(segmenter, job, opacity, note) if job.is_video else _picture(segmenter, job, opacity, legend)
        except RegrowError as error:
            return Outcome(job, error=str(error))

    pictures = [job for job in jobs if not job.is_video]
    with ThreadPoolExecutor(min(_MAX_WORKERS, os.cpu_count() or 1)) as pool:
        try:
            yield from counted(pool.map(attempt, pictures), len(pictures), "pictures", note)
        finally:
            pool.shutdown(cancel_futures=True)
    yield from (attempt(job) for job in jobs if job.is_video)


def _picture(segmenter: SimpleSegmenter, job: Job, opacity: float, legend: bool) -> Outcome:
    picture = read_picture(job.source)
    result = segmenter.segment(picture.rgb())
    overlay, entries = result.overlay(opacity), result.legend()
    write_picture(job.overlay, Picture(panel(overlay, entries) if legend else overlay, picture.rgb_profile), True)
    assert job.mask
    result.save_mask(job.mask)
    return Outcome(job, 1, 1000 * result.inference_seconds, entries)


def _video(segmenter: SimpleSegmenter, job: Job, opacity: float, note: Note) -> Outcome:
    video, frames, seconds = Video(job.source), 0, 0.0
    totals: dict[int, LegendEntry] = {}
    if job.mask and job.mask.exists():
        raise RegrowError(f"{job.mask} is there already. Remove it, or choose another output.")
    with video_writer(job.overlay, video.rate) as write:
        staged = Path(tempfile.mkdtemp(".part", ".", job.overlay.parent))
        try:
            for frame in counted(video, video.length, f"frames of {job.source}", note):
                result = segmenter.segment(frame)
                write(result.overlay(opacity))
                if job.mask:
                    result.save_mask(staged / "masks" / f"{frames:06}.png")
                for entry in result.legend():
                    earlier = totals[entry.number].share if entry.number in totals else 0
                    totals[entry.number] = replace(entry, share=earlier + entry.share)
                frames, seconds = frames + 1, seconds + result.inference_seconds
            if job.mask:
                (staged / "masks").rename(job.mask)
        finally:
            shutil.rmtree(staged)
    entries = [replace(entry, share=entry.share / frames) for entry in totals.values()]
    return Outcome(job, frames, 1000 * seconds / frames, sorted(entries, key=lambda entry: -entry.share))
