"""Files that their names show to be related: a ship's polarisations, augmented copies, and masks."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path, PurePosixPath

from sar_keras.chips.names import POLARISATION, without_polarisation

# Each leaves the source's stem in its first group: Roboflow, Augmentor, and augmenting scripts.
EXPORTED = re.compile(
    r"(.+?)(?:[_-](?:tiff?|png|jpe?g|bmp))?\.rf\.[0-9a-z]+"
    r"|.+?_original_(.+)\.\w+_[0-9a-f-]{36}"
    r"|(.+?)(?:[ _.-]+(?:aug(?:mented)?|[hv]?flip(?:ped)?|mirror(?:ed)?|rot(?:ated)?|copy)[ _-]?\(?\d*\)?)+"
)
COMPANION = r"(?:masks?|seg|segmentation|gt|labels?|thumbs?|thumbnails?|previews?|quicklooks?)"
Links = list[tuple[int, int]]


def link_exports(names: Sequence[str], labels: Sequence[str]) -> Links:
    """Pairs of chips of one class that an exporter named after one source."""
    stems = [PurePosixPath(name).stem.lower() for name in names]
    keys = [(label, _source_stem(stem)) for label, stem in zip(labels, stems, strict=True)]
    # Plain names can repeat, as 001.tif does in train/ and in test/, so it takes an exported one to link.
    exported = {key for key, stem in zip(keys, stems, strict=True) if key[1] != stem}
    return _links(sets_of(key if key in exported else None for key in keys))


def link_polarisations(names: Sequence[str], labels: Sequence[str]) -> Links:
    """Pairs of chips whose names differ only in their polarisation."""
    paths = [PurePosixPath(name.lower()) for name in names]
    sources = [f"{path.parent}/{_source_stem(path.stem)}" for path in paths]
    sets = sets_of(without_polarisation(source) for source in sources)
    stems = (without_polarisation(source.rpartition("/")[2]) for source in sources)
    # A pair may have been parted into train/ and test/. A name that two folders both use is no such pair.
    for members in sets_of(stem and (label, stem) for label, stem in zip(labels, stems, strict=True)):
        distinct = {sources[index] for index in members}
        if len({source.rpartition("/")[2] for source in distinct}) == len(distinct):
            sets.append(members)
    return _links(sets)


def is_numbered_file(name: str) -> bool:
    """Whether it is as plain as 001_VV.tif or chip_7_aug2.png, which any dataset may have."""
    stem = POLARISATION.sub("", _source_stem(PurePosixPath(name).stem.lower()))
    return bool(re.fullmatch(r"[\W_]*[^\W\d_]*[\W_]*\d{1,6}[\W_]*", stem))


def find_companions(files: Sequence[Path]) -> list[Path]:
    """The masks and thumbnails: files named after another, with a word such as `mask` in name or folder."""

    def in_own_folder(file: Path) -> bool:
        folders = file.parts[shared:-1]
        return any(re.fullmatch(COMPANION, folder.lower()) for folder in folders)

    def bare_stem(file: Path) -> str:
        return re.sub(rf"^{COMPANION}[ _.-]|[ _.-]{COMPANION}$", "", file.stem.lower())

    # The folders above the dataset say nothing of its files.
    shared = next(
        (at for at, parts in enumerate(zip(*(f.parts for f in files), strict=False)) if len(set(parts)) > 1),
        0,
    )
    marked = {file for file in files if in_own_folder(file) or bare_stem(file) != file.stem.lower()}
    originals = {name.lower() for file in files if file not in marked for name in (file.stem, file.name)}
    return [file for file in files if file in marked and bare_stem(file) in originals]


def sets_of(keys: Iterable[Hashable]) -> list[list[int]]:
    """The positions that share each key, where there are several. None is no key."""
    members = defaultdict(list)
    for index, key in enumerate(keys):
        if key is not None:
            members[key].append(index)
    return [indices for indices in members.values() if len(indices) > 1]


def _source_stem(stem: str) -> str:
    return match[match.lastindex or 0] if (match := EXPORTED.fullmatch(stem)) else stem


def _links(sets: list[list[int]]) -> Links:
    return [(members[0], index) for members in sets for index in members[1:]]
