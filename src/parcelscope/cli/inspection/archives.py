"""One run of `inspect --ray`."""

from collections import Counter
from collections.abc import Callable

import typer

from parcelscope.archive.storage import ArchiveError, Storage, open_storage
from parcelscope.cli.common.messages import fail, needs_extra, say
from parcelscope.cli.inspection.runs import Skipped, tell_actions, tell_refusals, with_progress
from parcelscope.pipeline import Inspector
from parcelscope.record import Action
from parcelscope.report.wording import count

with needs_extra("ray"):
    from parcelscope.archive.cluster import Job, connected, inspect_on_cluster
    from parcelscope.archive.formats import FormatName
    from parcelscope.archive.results import Manifest, Results


def inspect_archive(
    address: str, photos: str, out: str, format: FormatName, inspector: Inspector, load: Callable[[], Inspector]
) -> None:
    """`load` gives each worker the model of `inspector`. Exits with status 1 if any file was refused."""
    if any(location.startswith("s3://") for location in (photos, out)):
        with needs_extra("s3"):
            import s3fs  # noqa: F401
    try:
        source, destination = open_storage(photos), open_storage(out)
        if f"{destination.url}/".startswith(f"{source.url}/"):
            fail("--out cannot be inside the archive")
        job = Job(source, load, inspector.policy, Manifest.of(inspector, source.url, format))
        refused = _run(address, job, destination)
    except (ArchiveError, OSError) as error:
        fail(str(error))
    say(f"Records: {destination.url}")
    if refused:
        raise typer.Exit(1)


def _run(address: str, job: Job, destination: Storage) -> int:
    photos = list(job.source.photos(skipped := Skipped()))
    skipped.tell()
    if not photos:
        fail(f"no photos found in {job.source.url}")
    actions, refused = Counter[Action](), 0
    with connected(address), Results(destination, job.manifest) as results:
        if done := results.done():
            photos = [photo for photo in photos if photo.name not in done]
            say(f"Resuming: {count(len(done), 'photo')} done, {len(photos)} to go.")
        if not photos:
            return 0
        for inspection in with_progress(inspect_on_cluster(job, photos), len(photos)):
            results.add(inspection)
            actions[inspection.recommendation.action] += 1
            refused += tell_refusals(inspection)
    tell_actions(actions)
    return refused
