"""Time zone names: which are accepted, and what a wrong one may have meant."""

from collections import defaultdict
from difflib import get_close_matches
from functools import cache
from importlib.resources import files

MOST_SUGGESTIONS = 3
LONGEST_NAME = 64
SHORTEST_TYPO = 4
"""Anything shorter is an abbreviation, which resembles the wrong places: CET and Ceuta."""
OTHER_NAMES = {
    "America/Los_Angeles": ("pst", "pdt", "san francisco", "seattle"),
    "America/Denver": ("mst", "mdt"),
    "America/Chicago": ("cst", "cdt"),
    "America/New_York": ("est", "edt", "nyc"),
    "Europe/London": ("gmt", "bst", "uk", "england", "united kingdom"),
    "Europe/Berlin": ("cet", "cest"),
    "Asia/Kolkata": ("ist", "delhi", "mumbai"),
    "Asia/Shanghai": ("beijing",),
}


def zone_named(text: str) -> str | None:
    """The zone with this IANA name, whatever its case and spacing."""
    return _zones().get(_plain(text))


def nearest_zones(text: str) -> list[str]:
    """For a misspelt name, a city, an abbreviation, or a country with few zones."""
    wanted, places = _plain(text[:LONGEST_NAME]), _places()
    city = wanted.rpartition("/")[2].partition(",")[0]
    if city in places or len(city) < SHORTEST_TYPO:
        return places.get(city, [])
    close = get_close_matches(city, places, cutoff=0.75)
    zones = dict.fromkeys(zone for place in close for zone in places[place])
    return list(zones)[:MOST_SUGGESTIONS]


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("_", " ").split()).strip("\"'.")


@cache
def _zones() -> dict[str, str]:
    # EST and GMT ignore daylight saving, and Etc/GMT+3 is three hours behind: few mean that.
    names = files("tzdata").joinpath("zones").read_text(encoding="utf-8").split()
    places = [name for name in names if "/" in name and not name.startswith("Etc/")]
    return {_plain(name): name for name in places} | {"utc": "UTC", "etc/utc": "UTC"}


@cache
def _places() -> dict[str, list[str]]:
    countries = dict(_table("iso3166.tab"))
    by_country = defaultdict(list)
    for code, _, zone, *_ in _table("zone.tab"):
        by_country[_plain(countries[code].partition(" (")[0])].append(zone)
    cities = {plain.rpartition("/")[2]: [name] for plain, name in _zones().items() if name != "UTC"}
    small = {name: zones for name, zones in by_country.items() if len(zones) <= MOST_SUGGESTIONS}
    return cities | small | {name: [zone] for zone, names in OTHER_NAMES.items() for name in names}


def _table(name: str) -> list[list[str]]:
    lines = files("tzdata").joinpath(f"zoneinfo/{name}").read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]
