CREATE OR REFRESH MATERIALIZED VIEW baby_names_raw
COMMENT 'The baby names, as the state publishes them.'
AS SELECT Year, `First Name` AS First_Name, County, Sex, Count
FROM read_files('/Volumes/dbx_dlt_102/sql/my_files/rows.csv', format => 'csv');

-- TODO: add the three expectations, and rename Year.
CREATE OR REFRESH MATERIALIZED VIEW baby_names_silver
AS SELECT * FROM baby_names_raw;

-- TODO: declare top_baby_names_2021.
