"""Which files make up a bag, and what its metadata.yaml promises."""

import filecmp
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path, PureWindowsPath

from ruamel.yaml.error import YAMLError

from ros2_twins.bags.storage import BagError, Loss
from ros2_twins.settings import YamlLimitError, load_yaml

METADATA = "metadata.yaml"
LOSSES = "lost-before-repair.txt"
"""In a repaired bag: what the original had lost."""
_MAX_METADATA_BYTES = 4_000_000
_MALFORMED = (YAMLError, LookupError, TypeError, ValueError, AttributeError, OverflowError)
_NAME = re.compile(r"(?P<stem>.*?)(?P<number>\d*)\.(?P<kind>mcap|db3)(?:\.zstd?)?", re.I | re.S)
_OWN_TOPIC = r"  - message_count: (\d+)\n    topic_metadata:\n      name: (/[\w/]+)\n(?: {6}.*\n)*"
_OWN_LAYOUT = re.compile(
    rf"\n  topics_with_message_count:\n(?P<topics>(?:{_OWN_TOPIC})+)(?:  compression_\w+: ''\n)+"
    r"  relative_file_paths:\n(?P<files>(?:  - [\w.-]+\.mcap\n)+)  files:\n"
)


@dataclass
class Folder:
    files: list[Path]
    counts: dict[str, int] = field(default_factory=dict)
    """Messages by topic, according to metadata.yaml."""
    losses: list[Loss] = field(default_factory=list)
    strays: list[Path] = field(default_factory=list)
    """Bag files that lie in the folder and are no part of this bag."""
    renamed: list[Loss] = field(default_factory=list)
    """Listed files that seem to be there under other names. They are lost unless `counts` hold."""

    def earlier_losses(self) -> list[str]:
        record = self.files[0].with_name(LOSSES)
        return record.read_text("utf-8", "replace").splitlines() if record.is_file() else []

    @property
    def one_series(self) -> bool:
        """Whether the files are the numbered splits of one recording."""
        return len({_parts(path.name)[::2] for path in self.files}) == 1


def is_bag(path: Path) -> bool:
    """Whether the path is meant as a bag, whole or not."""
    return path.is_dir() or path.name == METADATA or bool(_NAME.fullmatch(path.name))


def survey(bag: Path) -> Folder:
    if not bag.exists():
        raise BagError(f"{bag} is not a bag: there is no such file or folder")
    if not bag.is_dir():
        if bag.name == METADATA:
            return survey(bag.parent)
        if not bag.is_file() or not is_bag(bag):
            fix = "; convert a ROS 1 bag with rosbags-convert" if bag.suffix == ".bag" else ""
            raise BagError(f"{bag} is not a bag: give a folder, or an .mcap or .db3 file{fix}")
        return Folder([bag])
    # Names that start with a dot are what macOS leaves on a memory stick.
    names = [p.name for p in bag.iterdir() if p.is_file() and not p.name.startswith("._")]
    names = sorted(filter(_NAME.fullmatch, names), key=lambda name: (_parts(name), len(name)))
    folder, listed = Folder([]), list[str]()
    if (metadata := bag / METADATA).is_file():
        try:
            with metadata.open("rb") as file:
                listed, folder.counts = _promises(file.read(_MAX_METADATA_BYTES + 1))
        except (YamlLimitError, *_MALFORMED) as error:
            why = str(error) if isinstance(error, YamlLimitError) else "is damaged"
            what = f"{why}, so nothing says whether the bag's files are all there"
            folder.losses.append(Loss(metadata, what))
    if not names:
        inner = next((p.parent for p in sorted(bag.glob(f"*/{METADATA}"))), None)
        fix = f"; give one bag, such as {inner}" if inner else ""
        raise BagError(f"{bag} is not a bag: there is no .mcap or .db3 file in it{fix}")

    # A recorder that died while compressing leaves a file twice, and the plain one is whole.
    present: dict[tuple[str, int, str], str] = {}
    for name in sorted(names, key=lambda name: name not in listed):
        present.setdefault(_parts(name), name)
    missing = [name for name in listed if _parts(name) not in present]
    # metadata.yaml may be older than the last splits. If a file is missing it may be renamed.
    series = {_parts(name)[::2] for name in listed}
    ours = sorted(key for key in present if key[::2] in series or missing or not listed)
    if len({key[::2] for key in ours}) > 1:
        copies = _copies([bag / present[key] for key in ours], listed)
        ours = [key for key in ours if bag / present[key] not in copies]
    folder.files = [bag / present[key] for key in ours]
    others = [key for key in ours if key[::2] not in series]
    if len(others) > len(missing) > 0 and len({key[::2] for key in others}) > 1:
        raise BagError(
            f"{bag} lacks {missing[0]}, which {METADATA} lists, and has {len(others)} other bag "
            "files that may be it; give one file, or move away those that are no part of this bag"
        )
    folder.strays = [bag / name for name in names if bag / name not in folder.files]
    what = f"is missing, though {METADATA} lists it: its messages are lost"
    (folder.renamed if others else folder.losses).extend(Loss(bag / name, what) for name in missing)
    for a, b in pairwise(ours if not listed else ()):
        if a[::2] == b[::2] and a[0].endswith("_") and 0 <= a[1] < b[1] - 1 < 100_000:
            what = f"is followed by {present[b]}: the files between them are missing"
            folder.losses.append(Loss(bag / present[a], what))
    return folder


def _copies(files: list[Path], listed: list[str]) -> set[Path]:
    """The files that repeat another under a name of their own, as `day1_0 (copy).mcap` does."""
    copies: set[Path] = set()
    kept: dict[int, list[Path]] = {}
    for path in sorted(files, key=lambda path: (path.name not in listed, len(path.name))):
        alike, series = kept.setdefault(path.stat().st_size, []), _parts(path.name)[::2]
        others = (other for other in alike if _parts(other.name)[::2] != series)
        if path.name not in listed and any(filecmp.cmp(path, other, False) for other in others):
            copies.add(path)
        else:
            alike.append(path)
    return copies


def _parts(name: str) -> tuple[str, int, str]:
    found = _NAME.fullmatch(name)
    if not found:
        return name, -1, ""
    return found["stem"], int(found["number"] or -1), found["kind"].lower()


def _promises(text: bytes) -> tuple[list[str], dict[str, int]]:
    # Parsing YAML takes longer than reading a whole stream of a run, so our own layout is spared.
    if own := _OWN_LAYOUT.search(text.decode(errors="replace")):
        topics = [(name, int(count)) for count, name in re.findall(_OWN_TOPIC, own["topics"])]
        if len(dict(topics)) == len(topics):
            return own["files"].split()[1::2], dict(topics)
    information = load_yaml(text, _MAX_METADATA_BYTES)["rosbag2_bagfile_information"]
    counts: Counter[str] = Counter()
    for topic in information["topics_with_message_count"] or ():
        counts[str(topic["topic_metadata"]["name"])] += int(topic["message_count"])
    # Old bags list their files under the folder's first name, with either kind of slash.
    return [PureWindowsPath(path).name for path in information["relative_file_paths"]], counts
