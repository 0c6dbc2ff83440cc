import numpy as np
import pytest

from sar_keras.chips.reading import load_chip
from sar_keras.config.options import DataOptions, ReadOptions
from sar_keras.datasets.layouts import list_dataset, list_inputs
from sar_keras.errors import InputError
from tests.helpers import save, ship

CHIP = ship(side=13).astype(np.float32)
GRD, SLC = "S1A_IW_GRDH_1SDV_20160101T000000", "S1A_IW_SLC__1SSV_20160102T000000"


def write_scene(folder, bands, ending="</ShipList>"):
    ships = [("Cargo", 10, "Bulk Carrier"), ("Other Type", 20, "NA")]
    for label, x, _ in ships:
        for form in ("Patch", "Patch_Cal", "Patch_RGB", "Patch_Uint8"):
            pixels = np.dstack([gain * CHIP for gain in bands])
            save(folder / form / f"{label}_x{x}_y5.tif", pixels, planarconfig="contig")
    entries = "".join(
        f"<ship><SARShipInformation><Center_x>{x}</Center_x><Center_y>5</Center_y><Incidence>30</Incidence>"
        f"</SARShipInformation><AISShipInformation><MMSI>4120000{x}</MMSI></AISShipInformation>"
        f"<MarineTrafficInformation><Elaborated_type>{fine}</Elaborated_type></MarineTrafficInformation></ship>"
        for _, x, fine in ships
    )
    (folder / "Ship.xml").write_text(f"<ShipList>{entries}{ending}")
    spacing = '<attrib name="range_spacing" value="2"/><attrib name="azimuth_spacing" value="14"/>'
    (folder / f"{folder.name}.xml").write_text(f"<Metadata>{spacing}</Metadata>")


@pytest.fixture
def scenes(tmp_path):
    write_scene(tmp_path / "v1" / GRD / GRD, (1, 2), ending="<\\ShipList>")
    write_scene(tmp_path / "v2" / GRD, (1, 2))
    write_scene(tmp_path / "v2" / SLC, (3, -4))
    return tmp_path


def test_each_ship_once_with_its_vessel_bands_and_spacing(scenes):
    records = list_dataset(scenes, DataOptions()).records
    assert [(record.label, record.mmsis) for record in records] == [
        ("Cargo", ("412000010",)),
        ("Other Type", ("412000020",)),
    ] * 2
    grd, slc = (load_chip(records[index], ReadOptions()) for index in (0, 2))
    np.testing.assert_allclose(grd.amplitudes, 2 * CHIP)
    np.testing.assert_allclose(slc.amplitudes, 5 * CHIP)
    assert (grd.spacing, slc.spacing) == ((14, 2), pytest.approx((14, 4)))
    assert list_inputs(scenes, ReadOptions()).records == records
    assert list_inputs(records[2].path, ReadOptions()).records[0].bands == (0, 1)


def test_fine_labels_and_polarisation(scenes):
    listing = list_dataset(scenes, DataOptions(labels="fine", polarisation="VH"))
    assert [(record.label, record.bands) for record in listing.records] == [("Bulk Carrier", (0,))]
    assert SLC in listing.notes[0]
    assert "1 ship(s) with no fine type" in listing.notes[1]
    with pytest.raises(InputError, match="--polarisation=hh"):
        list_dataset(scenes, DataOptions(polarisation="hh"))


def test_a_ship_without_the_channel_says_why_and_class_folders_do_not_vanish(scenes):
    *_, record = list_inputs(scenes, ReadOptions(polarisation="cross")).records
    with pytest.raises(InputError, match="only VV, not --polarisation=cross"):
        load_chip(record, ReadOptions())
    save(scenes / "Tanker" / "a.tif", CHIP)
    with pytest.raises(InputError, match=r"also other chips \(Tanker/a\.tif\)"):
        list_dataset(scenes, DataOptions())


def test_both_bands_where_every_scene_has_them(scenes):
    both = list_dataset(scenes / "v1", DataOptions()).records[0]
    np.testing.assert_allclose(load_chip(both, ReadOptions()).bands, np.dstack([2 * CHIP, CHIP]))
    listing = list_dataset(scenes, DataOptions(polarisation="both"))
    assert (len(listing.records), "2 chip(s) that lack" in listing.notes[0]) == (2, True)


def test_broken_xml_is_named(scenes):
    (scenes / "v2" / SLC / "Ship.xml").write_text("<ShipList><ship>")
    with pytest.raises(InputError, match=r"Ship\.xml: is not well-formed"):
        list_dataset(scenes, DataOptions())


def test_real_scenes(real_data):
    records = list_dataset(real_data / "opensarship", DataOptions()).records
    assert len(records) == len(list((real_data / "opensarship").rglob("Patch/*.tif")))
    assert all(record.mmsis and record.spacing for record in records)
    # The cross channel sees less of the sea than the co-polar one; swapped bands would reverse that.
    cross = {
        r.name: r for r in list_dataset(real_data / "opensarship", DataOptions(polarisation="vh")).records
    }
    sea = [
        [np.median(load_chip(one, ReadOptions()).amplitudes) for one in (record, cross[record.name])]
        for record in records
        if record.name in cross
    ]
    assert np.mean([co > vh for co, vh in sea]) > 0.9
