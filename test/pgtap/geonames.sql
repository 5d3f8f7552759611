-- Real data: the cities of GeoNames (https://www.geonames.org/, CC BY) within 500 km of a point.

CREATE TABLE cities (
    id int, name text, ascii_name text, other_names text, lat float8, lon float8, feature_class text,
    feature_code text, country text, other_countries text, admin1 text, admin2 text, admin3 text, admin4 text,
    population bigint, elevation int, terrain int, time_zone text, modified date);
\copy cities FROM PROGRAM 'cat "$GEONAMES_FILE"' WITH (NULL '')

CREATE FUNCTION cities_near(lat float8, lon float8) RETURNS text
LANGUAGE sql AS $$
    SELECT format('SELECT id, name, population FROM cities
                   WHERE 12742 * asin(sqrt(sin(radians(lat - %1$L) / 2)^2
                       + cos(radians(lat)) * cos(radians(%1$L)) * sin(radians(lon - %2$L) / 2)^2)) < 500', lat, lon)
$$;

SELECT cmp_ok(cardinality((try_statement(cities_near(35.68, 139.77), true)).rows), '>', 300, 'Tokyo has hundreds of neighbours');
SELECT same_as_stock(cities_near(lat, lon), ordered => true, max_rechecked => 10, description => 'cities near ' || place)
FROM (VALUES ('Tokyo', 35.68, 139.77), ('Paris', 48.85341, 2.3488), ('São Paulo', -23.55, -46.63),
             ('the date line', -18, -179.9), ('the South Pole', -90, 0)) places (place, lat, lon);
