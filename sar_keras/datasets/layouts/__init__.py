"""Recognises a dataset's layout and lists its chips."""

from pathlib import Path

from sar_keras.chips.records import ChipRecord
from sar_keras.config.options import DataOptions, ReadOptions
from sar_keras.datasets.layouts import boxes, folders, fusar, label_tables, opensarship
from sar_keras.datasets.layouts.polarisations import apply_polarisation, with_partner, without_problems
from sar_keras.datasets.layouts.walking import Contents, walk
from sar_keras.datasets.listing import Listing
from sar_keras.errors import InputError, name_some, require_path
from sar_keras.utils.outputs import command_that_made

NO_CHIPS = "holds no TIFF, PNG, JPEG, BMP or .npy chips"


def list_dataset(data_dir: Path, options: DataOptions) -> Listing:
    """Labelled chips, in an order that depends on their names alone."""
    is_table = require_path(data_dir, "data_dir").is_file()
    listing = label_tables.list_manifest(data_dir) if is_table else _list_folder(data_dir, options)
    listing = without_problems(apply_polarisation(listing, options))
    if not listing.records:
        raise InputError(f"{data_dir}: no chip has --polarisation={options.polarisation}; choose another")
    return listing


def _contents_of(folder: Path) -> Contents:
    """The sets that `cut` wrote below the folder are joined, unless it holds a dataset of another kind."""
    contents = walk(folder)
    has_other_dataset = command_that_made(folder) != "cut" and (
        any(chip.parent != folder for chip in contents.chips) or (folder / "manifest.csv").exists()
    )
    return walk(folder, into_sets=True) if contents.sets and not has_other_dataset else contents


def _list_folder(data_dir: Path, options: DataOptions) -> Listing:
    contents = _contents_of(data_dir)
    boxes.refuse_boxes(data_dir, contents)
    tables = label_tables.sort_tables(data_dir, contents)
    metas = list(filter(fusar.is_meta, contents.tables))
    patches, others = opensarship.split_patches(contents.chips)
    if tables.labelled:
        listing = label_tables.list_from_tables(data_dir, contents.chips, tables)
    elif not contents.chips:
        raise InputError(f"{data_dir}: {NO_CHIPS}; check --data_dir")
    elif not patches:
        listing = folders.list_folders(data_dir, others, options, metas)
    elif in_folders := [file for file in others if file.parent != data_dir]:
        raise InputError(
            f"{data_dir}: has OpenSARShip scenes and also other chips "
            f"({in_folders[0].relative_to(data_dir)}), which are read another way; move one kind out"
        )
    else:
        listing = opensarship.list_labelled(data_dir, patches, options)
        if others:
            listing.notes.append(f"Left out, as they are in no scene: {name_some(f.name for f in others)}.")
    records = listing.records
    for meta in metas:
        records = fusar.add_meta(records, meta)
    return label_tables.add_groups(
        data_dir, Listing(listing.layout, records, contents.notes + listing.notes), tables
    )


def list_inputs(source: Path, options: ReadOptions) -> Listing:
    """Every chip at or under `source`, labelled or not; OpenSARShip's ships once each."""
    is_folder = require_path(source, "input").is_dir()
    files = with_partner(source) if options.polarisation == "both" else [source]
    root, contents = (source, walk(source)) if is_folder else (source.parent, Contents(files, [], []))
    if contents.sets and not contents.chips:
        contents = walk(source, into_sets=True)
    if not contents.chips:
        raise InputError(f"{source}: {NO_CHIPS}; check --input")
    patches, others = opensarship.split_patches(contents.chips)
    records = [ChipRecord(file, file.relative_to(root).as_posix()) for file in others]
    notes = list(contents.notes)
    if patches:
        ships = opensarship.list_ships(root, patches, DataOptions.pick(vars(options)))
        records += ships.records
        notes += ships.notes
    return apply_polarisation(Listing("files", records, notes), options)
