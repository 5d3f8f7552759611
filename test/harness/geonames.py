"""Where Debian's package libtimezonemap-data has GeoNames' files (CC BY, www.geonames.org)."""

from pathlib import Path

FOLDER = Path("/usr/share/libtimezonemap/ui")
CITIES = FOLDER / "cities15000.txt"
COUNTRIES = FOLDER / "countryInfo.txt"
