"""An export is JSON Lines: a checkpoint, then each entry that it covers as {"hash", "entry"}."""

import json
from collections.abc import Iterable, Iterator, Sequence

from runs.ledger.chain import BadEntry, batches
from runs.ledger.checkpoints import Checkpoint, make_checkpoint
from runs.ledger.verify import Verified, verify_chain
from runs.text import canonical


def export_text() -> Iterator[str]:
    """Bodies go out as they are stored, so that a damaged ledger can still be examined."""
    checkpoint = make_checkpoint()
    yield checkpoint.model_dump_json() + "\n"
    for batch in batches(seq__lte=checkpoint.entries):
        yield "".join(f'{{"hash":{json.dumps(row.hash)},"entry":{row.body}}}\n' for row in batch)


def read_checkpoint(lines: Iterable[str], public_key: str) -> Checkpoint:
    """From a checkpoint's file, however it is indented, or from the first line of an export."""
    rest = filter(str.strip, lines)
    first = next(rest, "")
    return Checkpoint.signed_by(public_key, first if first.rstrip().endswith("}") else first + "".join(rest))


def verify_export(lines: Iterator[str], public_key: str, earlier: Sequence[Checkpoint] = ()) -> Verified:
    own = read_checkpoint(lines, public_key)
    return verify_chain(_bodies(lines, own.entries), [own, *earlier])


def _bodies(lines: Iterable[str], covered: int) -> Iterator[tuple[str, str]]:
    for seq, line in enumerate(filter(str.strip, lines), 1):
        if seq > covered:
            raise BadEntry(seq, "it was added after the export was signed")
        try:
            row = json.loads(line)
            body, hash = canonical(row["entry"]), row["hash"]
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise BadEntry(seq, "its line is cut short or malformed") from error
        yield body, hash
