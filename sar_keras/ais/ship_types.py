"""What AIS says that a transmitter is: a vessel of some type, or no vessel at all."""

import re
from collections.abc import Collection

from sar_keras.datasets.layouts.identities import NOT_KNOWN

# ITU-R M.1371's ship types. Where a whole ten has one name, the last digit is the cargo.
TENS = {2: "Wing in ground", 4: "High-speed craft", 6: "Passenger", 7: "Cargo", 8: "Tanker", 9: "Other"}
CODES = {30: "Fishing", 31: "Tug", 32: "Tug", 33: "Dredger", 34: "Diving", 35: "Military", 36: "Sailing"}
CODES |= {37: "Pleasure craft", 50: "Pilot", 51: "Search and rescue", 52: "Tug", 53: "Port tender"}
CODES |= {54: "Anti-pollution", 55: "Law enforcement", 58: "Medical transport"}
# The US Coast Guard's services, as MarineCadastre groups them. 1008, 1009 and 1021 are no vessels.
SERVICES = {
    "Fishing": (1001, 1002),
    "Cargo": (1003, 1004, 1016),
    "Other": (1005, 1006, 1007, 1010, 1011, 1018, 1020, 1022),
    "Passenger": (1012, 1013, 1014, 1015),
    "Tanker": (1017, 1024),
    "Pleasure craft": (1019,),
    "Tug": (1023, 1025),
}
CODES |= {code: name for name, codes in SERVICES.items() for code in codes}
# The codes as exports spell them out.
WORDS = {
    "": r"reserved.*|spare.*|not party to conflict|unspecified",
    "Tug": r"towing.*|tug tow",
    "Cargo": r"cargo\W+(hazard|all ships|no additional|reserved).*",
    "Tanker": r"tanker\W+(hazard|all ships|no additional|reserved).*",
    "Passenger": r"passenger\W+(hazard|all ships|no additional|reserved).*",
    "Dredger": r"dredging.*",
    "High-speed craft": r"hsc|high speed craft.*",
    "Pleasure craft": r"pleasure( craft)?",
    "Search and rescue": r"sar",
    "Wing in ground": r"wig",
    "Medical transport": r"medical",
}
NO_TYPE = re.compile(r"undefined|not available.*")
# The broad type that a finer name, such as a run's class, belongs to. The first that fits is taken.
FAMILIES = {
    "Tanker": r"tanker|lng|lpg|gas|crude|chemical",
    "Cargo": r"cargo|carrier|bulk|container|freight|reefer",
    "Fishing": r"fishing|trawl|seiner|longlin",
    "Tug": r"tug|towing",
    "Passenger": r"passenger|ferry|cruise",
    "Dredger": r"dredg",
}

# By ITU-R M.585: aircraft; base stations, less their two zeros; aids to navigation; and distress beacons.
NO_VESSEL_MMSI = re.compile(r"111\d{6}|[2-7]\d{6}|99[0-8]\d{6}|97[024]\d{6}")
# A kind of station, or the number of a message that only such a station sends.
NO_VESSEL_STATION = re.compile(r"(?i).*(aton|aid.to.nav|base.?station|airborne|aircraft).*|(4|9|21)(\.0)?")


def type_names(texts: Collection[str], is_ais_column: bool) -> dict[str, str]:
    """The label for each cell of a column. It is empty for a cell that gives none.

    Numbers are AIS's codes, unless all are under 20, as a user's own classes would be. In a column that is
    headed as AIS's own, nothing but 0 is still AIS's, and so are its words.
    """
    numbers = {text: int(float(text)) for text in texts if re.fullmatch(r"\d{1,9}(\.0*)?", text)}
    highest = max(numbers.values(), default=0)
    are_codes = highest >= 20 or (is_ais_column and highest == 0)

    def name_of(text: str) -> str:
        if text.lower() in NOT_KNOWN[:-1] or NO_TYPE.fullmatch(text.lower()):
            return ""
        if text in numbers:
            return CODES.get(numbers[text], TENS.get(numbers[text] // 10, "")) if are_codes else text
        spelt_out = (name for name, words in WORDS.items() if re.fullmatch(words, text.lower()))
        return next(spelt_out, text) if is_ais_column else text

    return {text: name_of(text) for text in texts}


def is_vessel(mmsi: str, station: str) -> bool:
    return not (NO_VESSEL_MMSI.fullmatch(mmsi) or NO_VESSEL_STATION.fullmatch(station))


def contradicts(predicted: str, reported: str, classes: list[str]) -> bool:
    """A run can contradict only a type that it knows, and `Other` contradicts nothing."""
    ours, theirs = _family(predicted), _family(reported)
    is_vague = any(re.match("other|unknown|clutter", family) for family in (ours, theirs))
    return ours != theirs and not is_vague and theirs in map(_family, classes)


def _family(name: str) -> str:
    fitting = (family for family, words in FAMILIES.items() if re.search(words, name.lower()))
    return next(fitting, name).lower()
