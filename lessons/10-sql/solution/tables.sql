CREATE OR REFRESH MATERIALIZED VIEW baby_names_raw
COMMENT 'The baby names, as the state publishes them.'
AS SELECT Year, `First Name` AS First_Name, County, Sex, Count
FROM read_files('/Volumes/dbx_dlt_102/sql/my_files/rows.csv', format => 'csv');

CREATE OR REFRESH MATERIALIZED VIEW baby_names_silver (
  CONSTRAINT no_olivias EXPECT (First_Name <> 'OLIVIA'),
  CONSTRAINT valid_count EXPECT (Count > 0) ON VIOLATION DROP ROW,
  CONSTRAINT valid_first_name EXPECT (First_Name IS NOT NULL) ON VIOLATION FAIL UPDATE
)
AS SELECT Year AS Year_Of_Birth, First_Name, County, Sex, Count FROM baby_names_raw;

CREATE OR REFRESH MATERIALIZED VIEW top_baby_names_2021
AS SELECT First_Name, sum(Count) AS Total_Count
FROM baby_names_silver
WHERE Year_Of_Birth = 2021
GROUP BY First_Name
ORDER BY Total_Count DESC
LIMIT 10;
