CREATE OR REFRESH MATERIALIZED VIEW regions
AS SELECT county, region
FROM read_files('/Volumes/dbx_dlt_102/capstone/clinics/regions.csv', format => 'csv');

CREATE OR REFRESH MATERIALIZED VIEW births_by_region
AS SELECT coalesce(region, 'Unknown') AS region, count(*) AS births
FROM registrations JOIN regions USING (county)
GROUP BY ALL;
